// A guest that uses the system through the C library, and imports all of preview 1.
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wasi/api.h>

#define FAILS(call, code) assert((call) == -1 && errno == (code))

// The library's own declarations put the signatures of the imports to the test.
void *volatile imports[] = {
    __wasi_args_get, __wasi_args_sizes_get, __wasi_clock_res_get, __wasi_clock_time_get, __wasi_environ_get,
    __wasi_environ_sizes_get, __wasi_fd_advise, __wasi_fd_allocate, __wasi_fd_close, __wasi_fd_datasync,
    __wasi_fd_fdstat_get, __wasi_fd_fdstat_set_flags, __wasi_fd_fdstat_set_rights, __wasi_fd_filestat_get,
    __wasi_fd_filestat_set_size, __wasi_fd_filestat_set_times, __wasi_fd_pread, __wasi_fd_prestat_dir_name,
    __wasi_fd_prestat_get, __wasi_fd_pwrite, __wasi_fd_read, __wasi_fd_readdir, __wasi_fd_renumber, __wasi_fd_seek,
    __wasi_fd_sync, __wasi_fd_tell, __wasi_fd_write, __wasi_path_create_directory, __wasi_path_filestat_get,
    __wasi_path_filestat_set_times, __wasi_path_link, __wasi_path_open, __wasi_path_readlink,
    __wasi_path_remove_directory, __wasi_path_rename, __wasi_path_symlink, __wasi_path_unlink_file,
    __wasi_poll_oneoff, __wasi_proc_exit, __wasi_random_get, __wasi_sched_yield, __wasi_sock_accept,
    __wasi_sock_recv, __wasi_sock_send, __wasi_sock_shutdown,
};

static void files(void) {
  char text[16] = {0};
  struct stat info;
  int fd = open("data", O_RDWR | O_CREAT | O_EXCL, 0666);
  assert(write(fd, "abcdef", 6) == 6 && pwrite(fd, "X", 1, 1) == 1 && lseek(fd, 0, SEEK_CUR) == 6);
  assert(fcntl(fd, F_SETFL, O_APPEND) == 0 && fcntl(fd, F_GETFL) == (O_RDWR | O_APPEND));
  assert(lseek(fd, 0, SEEK_SET) == 0 && write(fd, "g", 1) == 1);
  assert(fcntl(fd, F_SETFL, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0 && write(fd, "A", 1) == 1);
  assert(pread(fd, text, sizeof text, 0) == 7 && !strcmp(text, "AXcdefg"));
  assert(posix_fallocate(fd, 0, 100) == 0 && posix_fallocate(fd, 0, 10) == 0);
  assert(posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL) == 0 && fdatasync(fd) == 0);
  assert(futimens(fd, (struct timespec[]){{5, 0}, {7, 0}}) == 0);
  assert(futimens(fd, (struct timespec[]){{0, UTIME_OMIT}, {9, 0}}) == 0);
  assert(fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_size == 100 && info.st_nlink == 1);
  assert(info.st_atim.tv_sec == 5 && info.st_mtim.tv_sec == 9);

  assert(symlink("data", "soft") == 0);
  assert(utimensat(AT_FDCWD, "soft", (struct timespec[]){{1, 0}, {2, 0}}, AT_SYMLINK_NOFOLLOW) == 0);
  assert(lstat("soft", &info) == 0 && S_ISLNK(info.st_mode) && info.st_mtim.tv_sec == 2);
  assert(stat("soft", &info) == 0 && info.st_mtim.tv_sec == 9);

  struct pollfd ready = {fd, POLLIN};
  assert(poll(&ready, 1, -1) == 1 && ready.revents == POLLIN);
  assert(close(fd) == 0 && unlink("data") == 0 && unlink("soft") == 0);
  FAILS(close(fd), EBADF);
}

static void directories(void) {
  enum { count = 600 };
  char name[32];
  assert(mkdir("many", 0777) == 0);
  DIR *dir = opendir("many");
  for (int i = 0; i < count; i++) {
    snprintf(name, sizeof name, "file-%d", i);
    assert(close(openat(dirfd(dir), name, O_WRONLY | O_CREAT, 0666)) == 0);
  }
  rewinddir(dir);
  for (int i = 0; i < 10; i++) readdir(dir);
  long place = telldir(dir);
  strcpy(name, readdir(dir)->d_name);
  while (readdir(dir)) {}
  seekdir(dir, place);
  assert(!strcmp(readdir(dir)->d_name, name));
  FAILS(rmdir("many"), ENOTEMPTY);

  // Deleting during the walk must hide no entry.
  int removed = 0;
  rewinddir(dir);
  for (struct dirent *entry; (entry = readdir(dir));)
    if (entry->d_type == DT_REG) removed += unlinkat(dirfd(dir), entry->d_name, 0) == 0;
  assert(removed == count && closedir(dir) == 0 && rmdir("many") == 0);
}

static void process(void) {
  struct timespec now, wake;
  assert(clock_getres(CLOCK_MONOTONIC, &now) == 0 && now.tv_nsec > 0);
  assert(clock_gettime(CLOCK_REALTIME, &wake) == 0);
  if ((wake.tv_nsec += 5000000) >= 1000000000) wake.tv_sec++, wake.tv_nsec -= 1000000000;
  assert(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &wake, NULL) == 0 && clock_gettime(CLOCK_REALTIME, &now) == 0);
  assert(now.tv_sec > wake.tv_sec || (now.tv_sec == wake.tv_sec && now.tv_nsec >= wake.tv_nsec));
  long long random[2];
  assert(getentropy(random, sizeof random) == 0 && random[0] != random[1]);
  assert(sched_yield() == 0 && !isatty(1));
  FAILS(lseek(1, 0, SEEK_SET), ESPIPE);
}

int main(int argc, char **argv) {
  assert(imports[argc]);
  files();
  directories();
  process();
  char line[32];
  printf("%s %s %s", argv[1], getenv("NAME"), fgets(line, sizeof line, stdin));
  fputs("done\n", stderr);
  return 7;
}
