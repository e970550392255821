/* A far end light enough for two cores to host thousands. Installed as a test host's
 * /usr/local/bin/sh, it takes the place of the agent's shell and speaks the same frames (see
 * core/collect/shell/shell_mux.h). The real scripts answer each distinct job once, and every
 * session then replays that answer, grant by grant. Ticks, GPU samples and one log line a second
 * are made here. All lines are routine, so a steady host holds them until its next tick. */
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

enum { SECOND_US = 1000000, TEXT_SIZE = 4200, REPLAYS_MAX = 16, HELD_BYTES = 1200 };

/* Something that is sent again and again. */
struct stream {
    long id; /* 0 unless it runs. It also passes for its process. */
    int64_t due_us;
    int64_t period_us;
    long sent;
};

struct replay {
    long id;
    FILE *answer; /* NULL for a free place. */
    long spent;
};

struct agent {
    struct stream gpus;
    struct stream journal;
    struct stream ticks; /* Its id is the number that are left. */
    struct replay replays[REPLAYS_MAX];
    long grants;
    long job_chunk;
    char gpu_query[TEXT_SIZE];
    char entry_fields[TEXT_SIZE];
    bool holds_lines;
    char held[TEXT_SIZE];
    uint32_t noise;
};

static int64_t clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

static double uptime_s(void)
{
    return (double)clock_us(CLOCK_BOOTTIME) / SECOND_US;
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
                   "find_links; job_chunk=1000000000; eval \"job 1 $JOB\"; wait;"
                   "mv $ANSWER.$$ $ANSWER") != 0)
            exit(1);
    }
    FILE *file = fopen(path, "r");
    if (!file)
        exit(1);
    return file;
}

/* The frames of one write, as frame.awk gathers them. A status travels alone. */
static size_t read_frames(const struct replay *replay, long chunk, char frames[2 * TEXT_SIZE])
{
    size_t length = 0, most = chunk < 3500 ? (size_t)chunk + 500 : 4000;
    for (char frame[TEXT_SIZE]; fgets(frame, sizeof frame, replay->answer);) {
        if (length && (length + strlen(frame) > most || frame[1] == '=')) {
            fseek(replay->answer, -(long)strlen(frame), SEEK_CUR);
            break;
        }
        length += (size_t)snprintf(frames + length, TEXT_SIZE, "%ld%s", replay->id, frame + 1);
        if (frame[1] == '=')
            break;
    }
    return length;
}

static void continue_replay(struct agent *agent, struct replay *replay)
{
    for (char frames[2 * TEXT_SIZE]; replay->answer;) {
        long place = ftell(replay->answer),
             length = (long)read_frames(replay, agent->job_chunk, frames);
        bool needs_grant = replay->spent + length >= agent->job_chunk;
        if (!length) {
            fclose(replay->answer);
            replay->answer = NULL;
        } else if (needs_grant && !agent->grants) {
            fseek(replay->answer, place, SEEK_SET);
            return;
        } else {
            if (needs_grant)
                printf("%ld~%.2f %.2f\n", replay->id, uptime_s(), uptime_s());
            agent->grants -= needs_grant;
            replay->spent = (replay->spent + length) % agent->job_chunk;
            fputs(frames, stdout);
            fflush(stdout);
        }
    }
}

static void start_replay(struct agent *agent, long id, const char *command)
{
    struct replay *replay = agent->replays;
    while (replay->answer)
        if (++replay == agent->replays + REPLAYS_MAX)
            exit(1);
    *replay = (struct replay){id, open_answer(command), 0};
}

/* After the first sample, each GPU's load, power and temperature change. */
static void send_gpus(struct agent *agent)
{
    FILE *answer = open_answer(agent->gpu_query);
    for (char frame[TEXT_SIZE]; fgets(frame, sizeof frame, answer);) {
        if (frame[1] == ' ' && !agent->gpus.sent)
            printf("%ld%s", agent->gpus.id, frame + 1);
        else if (frame[1] == ' ')
            printf("%ld ,,,,,, %u, %u.50,, %u,,,,,,,,\n", agent->gpus.id, 80 + noise(agent, 10),
                   400 + noise(agent, 50), 60 + noise(agent, 3));
    }
    fclose(answer);
}

static void send_held(struct agent *agent)
{
    fflush(stdout); /* A tick has another writer. */
    fputs(agent->held, stdout);
    *agent->held = '\0';
}

static void send_line(struct agent *agent)
{
    int64_t wall_us = clock_us(CLOCK_REALTIME), boot_us = clock_us(CLOCK_MONOTONIC);
    time_t seconds = (time_t)(wall_us / SECOND_US);
    char stamp[32], message[256];
    strftime(stamp, sizeof stamp, "%F %T", gmtime(&seconds));
    snprintf(message, sizeof message,
             "\"[%s TP0] Decode batch, #running-req: %u, #token: 104211, token usage: 0.33, cuda "
             "graph: True, gen throughput (token/s): %u.25, #queue-req: 0\"",
             stamp, 40 + noise(agent, 20), 1900 + noise(agent, 300));
    size_t length = strlen(agent->held);
    if (agent->journal.sent)
        snprintf(agent->held + length, sizeof agent->held - length,
                 "%ld i=%" PRIx64 ";m=%" PRIx64 ";t=%" PRIx64 " %s\n", agent->journal.id, boot_us,
                 boot_us, wall_us, message);
    else
        printf("%ld {\"__CURSOR\":\"s=%032d;i=%" PRIx64 "\",\"__REALTIME_TIMESTAMP\":\"%" PRId64
               "\",\"__MONOTONIC_TIMESTAMP\":\"%" PRId64 "\",%s,\"MESSAGE\":%s}\n",
               agent->journal.id, 0, boot_us, wall_us, boot_us, agent->entry_fields, message);
    if (!agent->holds_lines || strlen(agent->held) >= HELD_BYTES)
        send_held(agent);
}

static void send_tick(const char *sent_ms)
{
    int64_t up_us = clock_us(CLOCK_BOOTTIME);
    printf("0 tick %s %.2f %.6f 536870912 468713472 %" PRId64 " %" PRId64 " -\n", sent_ms,
           uptime_s(), (double)clock_us(CLOCK_REALTIME) / SECOND_US, up_us / 50, up_us / 20);
}

static void send_unasked_tick(struct agent *agent)
{
    send_tick("-");
    send_held(agent);
    agent->ticks.id--;
}

static void start_stream(struct agent *agent, char *request)
{
    long id = 0;
    for (int word = 0; word < 3; word++)
        id = strtol(request, &request, 10);
    int64_t now_us = clock_us(CLOCK_MONOTONIC);
    if (strncmp(request, " smi_loop", 9) == 0) {
        /* A real nvidia-smi takes some tens of milliseconds to start. */
        agent->gpus =
            (struct stream){id, now_us + 50000, strtol(request + 9, &request, 10) * SECOND_US, 0};
        snprintf(agent->gpu_query, sizeof agent->gpu_query, "smi%s", request);
    } else {
        agent->journal = (struct stream){id, now_us + noise(agent, SECOND_US), SECOND_US, 0};
    }
    printf("%ld@%ld\n", id, id);
}

static void start_ticks(struct agent *agent, char *request)
{
    long count = strtol(request, &request, 10);
    int64_t period_us = strtol(request, NULL, 10) * SECOND_US;
    agent->ticks = (struct stream){count, clock_us(CLOCK_MONOTONIC) + period_us, period_us, 0};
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
    if (!*rest)
        return;
    *rest++ = '\0';
    if (strcmp(request, "stream") == 0) {
        start_stream(agent, rest);
        return;
    }
    if (strcmp(request, "tick") == 0) {
        send_tick(strtok_r(rest, " ", &rest));
        return;
    }
    long number = strtol(rest, &rest, 10);
    if (strcmp(request, "tick_unasked") == 0) {
        agent->holds_lines = number != 0;
        send_held(agent);
        start_ticks(agent, rest + 1 + strcspn(rest + 1, " "));
    } else if (strcmp(request, "release_lines") == 0) {
        agent->holds_lines = false;
        send_held(agent);
    } else if (strcmp(request, "open_window") == 0) {
        agent->grants = number;
        agent->job_chunk = strtol(rest, NULL, 10);
    } else if (strcmp(request, "grant") == 0) {
        agent->grants += number;
    } else if (strcmp(request, "job") == 0) {
        start_replay(agent, number, rest);
    } else if (strcmp(request, "stop") == 0) {
        stop_stream(&agent->gpus, number);
        stop_stream(&agent->journal, number);
    }
}

/* Sends if it is due, and gives the milliseconds until it next is, or most_ms if that is sooner. */
static int advance(struct agent *agent, struct stream *stream, void (*send)(struct agent *),
                   int most_ms)
{
    int64_t now_us = clock_us(CLOCK_MONOTONIC);
    if (stream->id && now_us >= stream->due_us) {
        send(agent);
        fflush(stdout);
        stream->sent++;
        stream->due_us = now_us + stream->period_us;
    }
    int due_ms = stream->id ? (int)((stream->due_us - now_us) / 1000) + 1 : most_ms;
    return due_ms < most_ms ? due_ms : most_ms;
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
    printf("0 hello %s 0 %.0f %.2f 0\n", boot, uptime_s() * 100, uptime_s());
    for (;;) {
        for (size_t i = 0; i < REPLAYS_MAX; i++)
            continue_replay(&agent, &agent.replays[i]);
        fflush(stdout);
        int wait_ms = advance(&agent, &agent.gpus, send_gpus, 60000);
        wait_ms = advance(&agent, &agent.journal, send_line, wait_ms);
        wait_ms = advance(&agent, &agent.ticks, send_unasked_tick, wait_ms);
        if (poll(&(struct pollfd){.events = POLLIN}, 1, wait_ms) <= 0)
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
