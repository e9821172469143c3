/* SIGINT and SIGTERM: the first asks for what was counted so far, and a later one ends the process. */
#ifndef HAYRAKE_SYSTEM_INTERRUPT_H
#define HAYRAKE_SYSTEM_INTERRUPT_H

/* `on_first`, which may be NULL, runs at most once, in a signal handler. `reason` is static text. */
void interrupt_catch(void (*on_first)(const char *reason));
/* The first signal's reason, or NULL if none has been caught. */
const char *interrupt_reason(void);

#endif
