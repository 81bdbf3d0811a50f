# Programs that use <headrace/headrace.h> alone. They are built with the tests.
