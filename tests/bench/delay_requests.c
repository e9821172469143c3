/* delay_requests PORT MILLISECONDS LOG: a proxy in front of the HTTP server at 127.0.0.1:PORT, which holds
 * each request back for that long and appends its first line to LOG. It prints its own port, and serves until
 * it is killed. Requests must have no body. Answers are spliced, so that it takes little of the CPU from what
 * is timed. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define MOST_REQUEST_BYTES 16384
#define PIPE_BYTES (256 * 1024) /* so that 256 connections fit in a user's usual 64 MiB for pipes */

/* Two threads serve it, one for each direction. The one that passes the requests owns it. */
struct proxied_connection {
    int client;
    int server;
    int log;
    useconds_t delay_us;
};

static void require(bool has_worked, const char *what)
{
    if (has_worked)
        return;
    perror(what);
    exit(1);
}

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static int without_nagle(int socket)
{
    int on = 1;
    require(socket >= 0 && setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0, "socket");
    return socket;
}

static int connect_to(uint16_t port)
{
    struct sockaddr_in address = loopback(port);
    int server = without_nagle(socket(AF_INET, SOCK_STREAM, 0));
    require(connect(server, (struct sockaddr *)&address, sizeof address) == 0, "connect");
    return server;
}

static int listen_and_print_port(void)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0, "bind");
    require(listen(listener, SOMAXCONN) == 0, "listen");
    require(getsockname(listener, (struct sockaddr *)&address, &size) == 0, "getsockname");
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return listener;
}

static bool splice_all(int pipe, int socket, ssize_t size)
{
    while (size > 0) {
        ssize_t sent = splice(pipe, NULL, socket, NULL, (size_t)size, 0);
        if (sent <= 0)
            return false;
        size -= sent;
    }
    return true;
}

static void *pass_answers(void *argument)
{
    const struct proxied_connection *connection = argument;
    int ends[2];
    require(pipe(ends) == 0, "pipe");
    fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES); /* If the user's quota refuses, the usual size will do. */
    ssize_t size;
    do
        size = splice(connection->server, NULL, ends[1], NULL, PIPE_BYTES, 0);
    while (size > 0 && splice_all(ends[0], connection->client, size));
    shutdown(connection->client, SHUT_RDWR);
    close(ends[0]);
    close(ends[1]);
    return NULL;
}

/* Its size, or 0 at the end of the connection. No client sends a request before the last one's answer. */
static size_t read_request(int client, char request[MOST_REQUEST_BYTES])
{
    size_t size = 0;
    while (!memmem(request, size, "\r\n\r\n", 4)) {
        ssize_t received = read(client, request + size, MOST_REQUEST_BYTES - size);
        if (received <= 0)
            return 0;
        size += (size_t)received;
    }
    return size;
}

static void *pass_requests(void *argument)
{
    struct proxied_connection *connection = argument;
    pthread_t answers;
    require(pthread_create(&answers, NULL, pass_answers, connection) == 0, "pthread_create");
    char request[MOST_REQUEST_BYTES] = "";
    for (size_t size; (size = read_request(connection->client, request)) > 0;) {
        require(write(connection->log, request, strcspn(request, "\n") + 1) > 0, "the log");
        usleep(connection->delay_us);
        if (write(connection->server, request, size) != (ssize_t)size)
            break;
    }
    shutdown(connection->server, SHUT_RDWR);
    pthread_join(answers, NULL);
    close(connection->client);
    close(connection->server);
    free(connection);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: delay_requests PORT MILLISECONDS LOG\n", stderr);
        return 2;
    }
    uint16_t port = (uint16_t)strtoul(argv[1], NULL, 10);
    useconds_t delay_us = (useconds_t)strtoul(argv[2], NULL, 10) * 1000;
    int log = open(argv[3], O_WRONLY | O_CREAT | O_APPEND, 0644);
    require(log >= 0, argv[3]);
    signal(SIGPIPE, SIG_IGN);

    for (int listener = listen_and_print_port();;) {
        int client = without_nagle(accept(listener, NULL, NULL));
        struct proxied_connection *connection = malloc(sizeof *connection);
        require(connection != NULL, "malloc");
        *connection = (struct proxied_connection){client, connect_to(port), log, delay_us};
        pthread_t requests;
        require(pthread_create(&requests, NULL, pass_requests, connection) == 0, "pthread_create");
        pthread_detach(requests);
    }
}
