/* Threads that leave the signals from outside to the main one, and tell when they wait for long. */
#ifndef HAYRAKE_SYSTEM_THREAD_H
#define HAYRAKE_SYSTEM_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* It gets only the signals that its own actions raise. Returns an errno value. */
int thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);

/* From now on, `on_wait` is told when the calling thread begins a long wait, and when it ends one. */
void thread_watch_waits(void (*on_wait)(void *context, bool is_waiting), void *context);
void thread_set_waiting(bool is_waiting);

#endif
