// Preloaded, it counts the allocations of a process, of its libraries and of all that it forks.
#include <errno.h>
#include <stddef.h>
#include <sys/mman.h>

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

static long before_start;
static long* calls = &before_start;

__attribute__((constructor)) static void share(void) {
  calls = mmap(NULL, sizeof *calls, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void* counted(void* block) {
  __atomic_add_fetch(calls, 1, __ATOMIC_RELAXED);
  return block;
}

long mallocs_so_far(void) {
  return __atomic_load_n(calls, __ATOMIC_RELAXED);
}

void* malloc(size_t size) {
  return counted(__libc_malloc(size));
}

void* calloc(size_t count, size_t size) {
  return counted(__libc_calloc(count, size));
}

void* realloc(void* block, size_t size) {
  return counted(__libc_realloc(block, size));
}

void* aligned_alloc(size_t alignment, size_t size) {
  return counted(__libc_memalign(alignment, size));
}

void* memalign(size_t alignment, size_t size) {
  return aligned_alloc(alignment, size);
}

int posix_memalign(void** block, size_t alignment, size_t size) {
  *block = aligned_alloc(alignment, size);
  return *block == NULL ? ENOMEM : 0;
}
