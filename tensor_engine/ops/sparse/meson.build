groups += {'sparse': files()}
