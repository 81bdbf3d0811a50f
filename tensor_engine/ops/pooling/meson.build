groups += {'pooling': files()}
