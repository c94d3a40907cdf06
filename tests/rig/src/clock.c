/* Adds the seconds in the file CLOCK_OFFSET_FILE to the wall clock of the program that preloads this. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = syscall(SYS_clock_gettime, clock, time);
    if (result != 0 || clock != CLOCK_REALTIME) return result;

    int64_t offset;
    int file = open(getenv("CLOCK_OFFSET_FILE"), O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    if (read(file, &offset, sizeof offset) == sizeof offset) time->tv_sec += offset;
    close(file);
    return 0;
}
