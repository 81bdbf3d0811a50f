groups += {'distributions': files()}
