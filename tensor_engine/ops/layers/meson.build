groups += {'layers': files()}
