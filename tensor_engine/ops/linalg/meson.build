groups += {'linalg': files()}
