/* Preloaded into the command, it makes the FAULT_AT-th step that changes a folder go wrong: with
   FAULT=full, that step and all later writes find the disk full; otherwise FAULT is a signal. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int steps;

static int is_full(void) {
  return strcmp(getenv("FAULT"), "full") == 0 && steps >= atoi(getenv("FAULT_AT"));
}

static int fails(void) {
  if (__atomic_add_fetch(&steps, 1, __ATOMIC_SEQ_CST) == atoi(getenv("FAULT_AT")) && !is_full()) {
    kill(getpid(), atoi(getenv("FAULT")));
  }
  errno = ENOSPC;
  return is_full();
}

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

int rename(const char* from, const char* to) {
  return fails() ? -1 : REAL(rename)(from, to);
}

int unlink(const char* path) {
  fails();
  return REAL(unlink)(path);
}

ssize_t write(int file, const void* data, size_t size) {
  return file > 2 && fails() ? -1 : REAL(write)(file, data, size);
}

/* A process that is killed loses nothing that it has written, so waiting would show nothing. */
int fsync(int file) {
  return file < 0;
}

int syncfs(int file) {
  return file < 0;
}
