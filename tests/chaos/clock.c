/* Preloaded, this moves the wall clock by as many seconds as the symlink $CLOCK_OFFSET says. Other clocks stay. */
#define _GNU_SOURCE
#include <semaphore.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long offset(void) {
    const char *link = getenv("CLOCK_OFFSET");
    char seconds[32] = {0};
    return link && readlink(link, seconds, sizeof seconds - 1) > 0 ? atol(seconds) : 0;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = syscall(SYS_clock_gettime, clock, now);
    if (result == 0 && clock == CLOCK_REALTIME)
        now->tv_sec += offset();
    return result;
}

/* Some builds of Python wait until a time on the wall clock, and the kernel's has not moved. */
int sem_timedwait(sem_t *semaphore, const struct timespec *until) {
    struct timespec real = {until->tv_sec - offset(), until->tv_nsec};
    return sem_clockwait(semaphore, CLOCK_REALTIME, &real);
}
