groups += {'steps': files()}
