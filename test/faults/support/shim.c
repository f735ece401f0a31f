// Preloaded in front of libc, so it sees SQLite's writes as well as Node's. It counts the calls that change
// something under one folder, and kills the process or fails the call at the chosen one.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static char root[PATH_MAX], hit[PATH_MAX + 32];
static int count, nth, failure;

// A `code` of 0 is SIGKILL, and an `at` of 0 only counts.
void fault_arm(const char *folder, int at, int code) {
  snprintf(root, sizeof root, "%s", folder);
  count = hit[0] = 0;
  nth = at;
  failure = code;
}
int fault_count(void) { return count; }
const char *fault_hit(void) { return hit; }

// EIO strikes once. EACCES stays with that call on that path. After ENOSPC nothing that needs room succeeds.
static int fails(const char *call, const char *path, int needs_room) {
  if (!root[0] || !path || strncmp(path, root, strlen(root))) return 0;
  int n = __sync_add_and_fetch(&count, 1);
  if (!nth || n < nth) return 0;
  char what[sizeof hit];
  snprintf(what, sizeof what, "%s %s", call, path + strlen(root));
  if (n == nth) strcpy(hit, what);
  if (n == nth && !failure) {
    fprintf(stderr, "%s", hit);
    kill(getpid(), SIGKILL);
  }
  if (n > nth && !(failure == ENOSPC && needs_room) && !(failure == EACCES && !strcmp(what, hit))) return 0;
  errno = failure;
  return 1;
}

static int fails_fd(const char *call, int fd, int needs_room) {
  if (!root[0]) return 0;
  char link[32], path[PATH_MAX] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  // SQLite grows its shared memory a byte at a time, and that file holds no data.
  return readlink(link, path, sizeof path - 1) > 0 && !strstr(path, ".db-shm") && fails(call, path, needs_room);
}

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define WRAP(type, name, parameters, arguments, check) \
  type name parameters { return check ? -1 : REAL(name) arguments; }
#define WRAP_OPEN(name)                                                     \
  int name(const char *path, int flags, ...) {                              \
    va_list rest;                                                           \
    va_start(rest, flags);                                                  \
    int mode = va_arg(rest, int);                                           \
    va_end(rest);                                                           \
    int creates = (flags & O_CREAT) && access(path, F_OK);                  \
    if ((creates || (flags & O_TRUNC)) && fails("create", path, 1)) return -1; \
    return REAL(name)(path, flags, mode);                                   \
  }

WRAP_OPEN(open)
WRAP_OPEN(open64)
WRAP(ssize_t, write, (int f, const void *b, size_t n), (f, b, n), fails_fd("write", f, 1))
WRAP(ssize_t, writev, (int f, const struct iovec *v, int n), (f, v, n), fails_fd("write", f, 1))
WRAP(ssize_t, pwrite, (int f, const void *b, size_t n, off_t o), (f, b, n, o), fails_fd("write", f, 1))
WRAP(ssize_t, pwrite64, (int f, const void *b, size_t n, off64_t o), (f, b, n, o), fails_fd("write", f, 1))
WRAP(int, ftruncate, (int f, off_t n), (f, n), fails_fd("truncate", f, 0))
WRAP(int, ftruncate64, (int f, off64_t n), (f, n), fails_fd("truncate", f, 0))
WRAP(int, fsync, (int f), (f), fails_fd("sync", f, 0))
WRAP(int, fdatasync, (int f), (f), fails_fd("sync", f, 0))
WRAP(int, mkdir, (const char *p, mode_t m), (p, m), (access(p, F_OK) && fails("mkdir", p, 1)))
WRAP(int, rename, (const char *p, const char *q), (p, q), fails("rename", p, 0))
WRAP(int, unlink, (const char *p), (p), (!access(p, F_OK) && fails("unlink", p, 0)))
WRAP(int, rmdir, (const char *p), (p), (!access(p, F_OK) && fails("rmdir", p, 0)))
WRAP(int, chmod, (const char *p, mode_t m), (p, m), fails("chmod", p, 0))
WRAP(int, utimensat, (int d, const char *p, const struct timespec t[2], int f), (d, p, t, f), fails("utimes", p, 0))
