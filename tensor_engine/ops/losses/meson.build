groups += {'losses': files()}
