/* SIGINT and SIGTERM: the first asks for what was counted so far, and a later one ends the process. */
#ifndef HAYRAKE_CLI_INTERRUPT_H
#define HAYRAKE_CLI_INTERRUPT_H

/* `on_first` runs at most once, in a signal handler. `reason` is static text. */
void interrupt_catch(void (*on_first)(const char *reason));

#endif
