groups += {'norms': files()}
