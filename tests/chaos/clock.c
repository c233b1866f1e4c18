/* Preloaded, this moves the wall clock by as many seconds as the symlink $CLOCK_OFFSET says. Other clocks stay. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = syscall(SYS_clock_gettime, clock, now);
    const char *link = getenv("CLOCK_OFFSET");
    char seconds[32] = {0};
    if (result == 0 && clock == CLOCK_REALTIME && link && readlink(link, seconds, sizeof seconds - 1) > 0)
        now->tv_sec += atol(seconds);
    return result;
}
