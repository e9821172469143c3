/* Tells a service manager of the daemon's state, through $NOTIFY_SOCKET. For the main thread alone. */
#ifndef HAYRAKE_OPS_NOTIFY_H
#define HAYRAKE_OPS_NOTIFY_H

/* A connected socket, or -1: then errno is 0 if no manager has asked to be told. */
int notify_open(void);
/* `state` is "READY=1" or "STOPPING=1". Does nothing with a socket of -1. */
void notify_send(int socket, const char *state);

#endif
