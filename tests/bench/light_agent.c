/* A far end light enough for two cores to host a thousand. Installed as a test host's
 * /usr/local/bin/sh, it takes the place of the agent's shell and speaks the same frames (see
 * core/collect/shell/shell_mux.h). The real scripts answer each distinct job once, and every
 * session then replays that answer. Ticks, GPU samples and one log line a second are made here. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FOLDER "/run/light"
#define BUSY ", 88, " /* The utilisation that the stand-in prints, and that is varied here. */

enum { SECOND_US = 1000000, TEXT_SIZE = 4200 };

struct stream {
    long id; /* 0 unless it runs. It also passes for its process. */
    int64_t due_us;
};

struct agent {
    struct stream gpus;
    struct stream journal;
    char gpu_query[TEXT_SIZE];
    char entry_fields[TEXT_SIZE];
    uint32_t noise;
};

static int64_t clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

static unsigned noise(struct agent *agent, unsigned below)
{
    agent->noise = agent->noise * 1664525 + 1013904223;
    return (agent->noise >> 8) % below;
}

static FILE *open_answer(const char *command)
{
    uint64_t hash = 0;
    for (const char *at = command; *at; at++)
        hash = hash * 131 + (unsigned char)*at;
    char path[64];
    snprintf(path, sizeof path, FOLDER "/%" PRIx64, hash);
    if (access(path, R_OK) != 0) {
        setenv("JOB", command, 1);
        setenv("ANSWER", path, 1);
        /* NOLINTNEXTLINE(cert-env33-c): to run the real scripts is the point. */
        if (system("eval \"${COLDWATCH%serve*}\"; exec </dev/null 3>$ANSWER.$$; journal_prepare;"
                   "find_links; eval \"job 1 $JOB\"; wait; mv $ANSWER.$$ $ANSWER") != 0)
            exit(1);
    }
    FILE *file = fopen(path, "r");
    if (!file)
        exit(1);
    return file;
}

static void replay_job(long id, const char *command)
{
    FILE *answer = open_answer(command);
    for (char frame[TEXT_SIZE]; fgets(frame, sizeof frame, answer);) {
        printf("%ld%s", id, frame + 1);
        if (frame[1] == '=') /* Another process writes it, so it travels alone. */
            fflush(stdout);
    }
    fclose(answer);
}

static void send_gpus(struct agent *agent)
{
    FILE *answer = open_answer(agent->gpu_query);
    for (char frame[TEXT_SIZE]; fgets(frame, sizeof frame, answer);) {
        char *busy = strstr(frame, BUSY);
        if (busy)
            busy[3] = (char)('0' + noise(agent, 10));
        if (frame[1] == ' ')
            printf("%ld%s", agent->gpus.id, frame + 1);
    }
    fclose(answer);
}

static void send_line(struct agent *agent)
{
    int64_t wall_us = clock_us(CLOCK_REALTIME), boot_us = clock_us(CLOCK_MONOTONIC);
    time_t seconds = (time_t)(wall_us / SECOND_US);
    char stamp[32];
    strftime(stamp, sizeof stamp, "%F %T", gmtime(&seconds));
    printf("%ld {\"__CURSOR\":\"s=%032d;i=%" PRIx64 ";b=%032d;m=%" PRIx64 ";t=%" PRIx64
           ";x=%016d\",\"__REALTIME_TIMESTAMP\":\"%" PRId64
           "\",\"__MONOTONIC_TIMESTAMP\":\"%" PRId64
           "\",%s,\"MESSAGE\":\"[%s TP0] Decode batch, #running-req: %u, #token: 104211, token "
           "usage: 0.33, cuda graph: True, gen throughput (token/s): %u.25, #queue-req: 0\"}\n",
           agent->journal.id, 0, boot_us, 0, boot_us, wall_us, 0, wall_us, boot_us,
           agent->entry_fields, stamp, 40 + noise(agent, 20), 1900 + noise(agent, 300));
}

static void start_stream(struct agent *agent, char *request)
{
    long id = 0;
    for (int word = 0; word < 3; word++)
        id = strtol(request, &request, 10);
    bool is_gpus = strncmp(request, " smi_loop", 9) == 0;
    if (is_gpus)
        snprintf(agent->gpu_query, sizeof agent->gpu_query, "smi%s", request + 9);
    /* A real nvidia-smi takes some tens of milliseconds to start. */
    *(is_gpus ? &agent->gpus : &agent->journal) = (struct stream){
        id, clock_us(CLOCK_MONOTONIC) + (is_gpus ? 50000 : noise(agent, SECOND_US))};
    printf("%ld@%ld\n", id, id);
}

static void stop_stream(struct stream *stream, long id)
{
    if (stream->id != id)
        return;
    printf("%ld=143\n", id);
    fflush(stdout);
    printf("%ld.\n", id);
    stream->id = 0;
}

static void take_request(struct agent *agent, char *request)
{
    char *rest = request + strcspn(request, " ");
    if (strncmp(request, "stream ", 7) == 0) {
        start_stream(agent, rest);
        return;
    }
    long number = strtol(rest, &rest, 10);
    if (strncmp(request, "tick ", 5) == 0) {
        int64_t up_us = clock_us(CLOCK_BOOTTIME);
        printf("0 tick %ld %.2f %.6f 536870912 468713472 %" PRId64 " %" PRId64 " -\n", number,
               (double)up_us / SECOND_US, (double)clock_us(CLOCK_REALTIME) / SECOND_US, up_us / 50,
               up_us / 20);
    } else if (strncmp(request, "job ", 4) == 0) {
        replay_job(number, rest);
    } else if (strncmp(request, "stop ", 5) == 0) {
        stop_stream(&agent->gpus, number);
        stop_stream(&agent->journal, number);
    }
}

/* Sends if it is due, and gives the milliseconds until it next is. */
static int advance(struct agent *agent, struct stream *stream, void (*send)(struct agent *))
{
    int64_t now_us = clock_us(CLOCK_MONOTONIC);
    if (stream->id && now_us >= stream->due_us) {
        send(agent);
        fflush(stdout);
        stream->due_us = now_us + SECOND_US;
    }
    return stream->id ? (int)((stream->due_us - now_us) / 1000) + 1 : 1000;
}

static void read_first_line(const char *path, char line[TEXT_SIZE])
{
    FILE *file = fopen(path, "r");
    if (!file || !fgets(line, TEXT_SIZE, file))
        exit(1);
    line[strcspn(line, "\n")] = '\0';
    fclose(file);
}

static void serve(void)
{
    struct agent agent = {.noise = (uint32_t)getpid()};
    char requests[2 * TEXT_SIZE], boot[TEXT_SIZE];
    size_t length = 0;
    read_first_line(FOLDER "/entry_fields", agent.entry_fields);
    read_first_line("/proc/sys/kernel/random/boot_id", boot);
    int64_t up_us = clock_us(CLOCK_BOOTTIME);
    printf("0 hello %s 0 %" PRId64 " %.2f 0\n", boot, up_us / 10000, (double)up_us / SECOND_US);
    for (;;) {
        fflush(stdout);
        int gpus_ms = advance(&agent, &agent.gpus, send_gpus);
        int line_ms = advance(&agent, &agent.journal, send_line);
        if (poll(&(struct pollfd){.events = POLLIN}, 1, gpus_ms < line_ms ? gpus_ms : line_ms) <= 0)
            continue;
        ssize_t got = read(STDIN_FILENO, requests + length, sizeof requests - length);
        if (got <= 0)
            return;
        length += (size_t)got;
        for (char *end; (end = memchr(requests, '\n', length));) {
            *end++ = '\0';
            take_request(&agent, requests);
            length -= (size_t)(end - requests);
            memmove(requests, end, length);
        }
    }
}

int main(int argc, char **argv)
{
    if (getenv("COLDWATCH") && strcmp(argv[argc - 1], "coldwatch") == 0) {
        serve();
        return 0;
    }
    execv("/bin/sh", argv);
    return errno;
}
