// Preloaded in front of libc, it makes every volume behave as NFS and virtiofs do.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

// NFS gives an exclusive lock only on a file that is open for writing. It leaves a folder's lock to the local kernel.
int flock(int fd, int operation) {
  struct stat file;
  if ((operation & LOCK_EX) && !fstat(fd, &file) && S_ISREG(file.st_mode) &&
      (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
    return errno = EBADF, -1;
  return REAL(flock)(fd, operation);
}

// NFS renames an open file instead of deleting it, so its folder cannot be removed. Here that file stays for good.
int unlink(const char *path) {
  struct stat doomed, open;
  if (lstat(path, &doomed) || !S_ISREG(doomed.st_mode)) return REAL(unlink)(path);
  for (int fd = 0; fd < 256; fd++) {
    if (fstat(fd, &open) || open.st_dev != doomed.st_dev || open.st_ino != doomed.st_ino) continue;
    char hidden[PATH_MAX];
    snprintf(hidden, sizeof hidden, "%.*s/.nfs%lx", (int)(strrchr(path, '/') - path), path, (long)doomed.st_ino);
    return strstr(path, "/.nfs") ? (errno = EBUSY, -1) : rename(path, hidden);
  }
  return REAL(unlink)(path);
}

// virtiofs prefers transfers of 256 blocks, and still counts in blocks.
#define LARGE_TRANSFERS(name)                       \
  int name(const char *path, struct name *counts) { \
    int failed = REAL(name)(path, counts);          \
    if (!failed) counts->f_bsize *= 256;            \
    return failed;                                  \
  }
LARGE_TRANSFERS(statfs)
LARGE_TRANSFERS(statfs64)
LARGE_TRANSFERS(statvfs)
LARGE_TRANSFERS(statvfs64)
