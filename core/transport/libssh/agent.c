#include "core/transport/libssh/agent.h"

#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/mem.h"
#include "core/base/os/descriptors.h"
#include "core/base/os/thread_task.h"

enum {
    AGENT_FAILURE = 5,
    AGENT_REQUEST_IDENTITIES = 11,
    AGENT_IDENTITIES_ANSWER = 12,
    MAX_MESSAGE_BYTES = 256 << 10,
    RECHECK_MS = 100,
    LIST_PATIENCE_MS = 4000,
    SIGN_PATIENCE_MS = 60000, /* It may ask the user first. */
};

struct agent_login {
    struct agent_request request;
    struct strbuf *blobs;
    struct agent_result result;
    int agent_fd;
    int relay_fd;
    struct thread_task *relay;
    struct thread_task *login;
    atomic_bool stop;
};

struct bytes {
    const char *data;
    size_t length;
};

static size_t get_length(const char *data)
{
    const unsigned char *bytes = (const unsigned char *)data;
    return (size_t)bytes[0] << 24 | (size_t)bytes[1] << 16 | (size_t)bytes[2] << 8 | bytes[3];
}

static void put_length(struct strbuf *out, size_t length)
{
    for (int shift = 24; shift >= 0; shift -= 8)
        strbuf_putc(out, (char)(length >> shift & 0xff));
}

static bool take_string(struct bytes *from, struct bytes *string)
{
    if (from->length < 4 || get_length(from->data) > from->length - 4)
        return false;
    *string = (struct bytes){from->data + 4, get_length(from->data)};
    *from = (struct bytes){string->data + string->length, from->length - 4 - string->length};
    return true;
}

static bool read_exactly(int fd, size_t length, int patience_ms, struct strbuf *out)
{
    strbuf_clear(out);
    while (out->length < length) {
        char chunk[4096];
        size_t wanted = length - out->length < sizeof chunk ? length - out->length : sizeof chunk;
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, patience_ms) != 1)
            return false;
        ssize_t count = read(fd, chunk, wanted);
        if (count <= 0)
            return false;
        strbuf_add(out, chunk, (size_t)count);
    }
    return true;
}

static bool read_message(int fd, int patience_ms, struct strbuf *message)
{
    if (!read_exactly(fd, 4, patience_ms, message))
        return false;
    size_t length = get_length(strbuf_text(message));
    return length > 0 && length <= MAX_MESSAGE_BYTES &&
           read_exactly(fd, length, patience_ms, message);
}

static bool write_message(int fd, const struct strbuf *message)
{
    struct strbuf framed = {0};
    put_length(&framed, message->length);
    strbuf_add(&framed, message->data, message->length);
    bool written = write(fd, framed.data, framed.length) == (ssize_t)framed.length;
    strbuf_free(&framed);
    return written;
}

static bool is_wished(struct agent_login *login, struct bytes blob)
{
    bool wished = false;
    for (size_t i = 0; i < login->request.wish_count; i++) {
        if (login->blobs[i].length == blob.length && blob.length &&
            memcmp(login->blobs[i].data, blob.data, blob.length) == 0)
            wished = login->request.wishes[i].held = true;
    }
    return wished;
}

static void add_identities(struct agent_login *login, struct bytes listed, bool wished,
                           struct strbuf *out)
{
    struct bytes blob;
    struct bytes comment;
    while (take_string(&listed, &blob) && take_string(&listed, &comment)) {
        if (is_wished(login, blob) != wished)
            continue;
        if (blob.length > 7 && memcmp(blob.data + 4, "sk-", 3) == 0) {
            login->result.has_fido_key = true;
            continue;
        }
        strbuf_add(out, blob.data - 4, 8 + blob.length + comment.length);
        login->result.offered++;
    }
}

static void choose_identities(struct agent_login *login, struct strbuf *answer)
{
    struct strbuf chosen = {0};
    if (answer->length >= 5 && answer->data[0] == AGENT_IDENTITIES_ANSWER) {
        struct bytes listed = {answer->data + 5, answer->length - 5};
        add_identities(login, listed, true, &chosen);
        if (!login->request.wishes_only)
            add_identities(login, listed, false, &chosen);
    }
    strbuf_clear(answer);
    strbuf_putc(answer, AGENT_IDENTITIES_ANSWER);
    put_length(answer, login->result.offered);
    strbuf_add(answer, chosen.data, chosen.length);
    strbuf_free(&chosen);
}

static void relay(void *data)
{
    struct agent_login *login = data;
    struct strbuf message = {0};
    while (read_message(login->relay_fd, -1, &message)) {
        bool lists = strbuf_text(&message)[0] == AGENT_REQUEST_IDENTITIES;
        login->result.silent =
            login->result.silent || !write_message(login->agent_fd, &message) ||
            !read_message(login->agent_fd, lists ? LIST_PATIENCE_MS : SIGN_PATIENCE_MS, &message);
        if (login->result.silent) {
            strbuf_clear(&message);
            strbuf_putc(&message, AGENT_FAILURE);
        }
        if (lists)
            choose_identities(login, &message);
        if (!write_message(login->relay_fd, &message))
            break;
    }
    shutdown(login->relay_fd, SHUT_RDWR);
    strbuf_free(&message);
}

static void log_in(void *data)
{
    struct agent_login *login = data;
    ssh_session ssh = login->request.session;
    /* The session stays non-blocking: else libssh would wait for ever once sshd has hung up. */
    while ((login->result.status = ssh_userauth_agent(ssh, NULL)) == SSH_AUTH_AGAIN &&
           !login->stop && ssh_get_fd(ssh) >= 0 &&
           !(ssh_get_status(ssh) & (SSH_CLOSED | SSH_CLOSED_ERROR))) {
        bool writes = ssh_get_poll_flags(ssh) & SSH_WRITE_PENDING;
        struct pollfd socket = {login->request.session_fd, writes ? POLLIN | POLLOUT : POLLIN, 0};
        poll(&socket, 1, RECHECK_MS);
    }
}

/* Both threads block only on sockets of ours, so shutting those ends them at once. */
static void stop_threads(struct agent_login *login)
{
    shutdown(login->relay_fd, SHUT_RDWR);
    shutdown(login->agent_fd, SHUT_RDWR);
    thread_task_join(login->relay);
    thread_task_join(login->login);
    descriptors_close(&login->relay_fd);
    descriptors_close(&login->agent_fd);
    for (size_t i = 0; i < login->request.wish_count; i++)
        strbuf_free(&login->blobs[i]);
    free(login->blobs);
}

static void on_done(void *data)
{
    struct agent_login *login = data;
    stop_threads(login);
    login->request.done(login->request.context, &login->result);
    free(login);
}

struct agent_login *agent_login_start(uv_loop_t *loop, const struct agent_request *request)
{
    int ends[2];
    int agent_fd = descriptors_connect_unix(request->socket_path);
    if (agent_fd < 0 || !descriptors_socket_pair(ends)) {
        descriptors_close(&agent_fd);
        return NULL;
    }
    ssh_set_agent_socket(request->session, ends[0]); /* libssh closes it. */
    struct agent_login *login = mem_alloc(1, sizeof *login);
    *login = (struct agent_login){*request, mem_alloc(request->wish_count, sizeof *login->blobs),
                                  .agent_fd = agent_fd, .relay_fd = ends[1]};
    for (size_t i = 0; i < request->wish_count; i++)
        strbuf_add(&login->blobs[i], request->wishes[i].blob->data,
                   request->wishes[i].blob->length);
    login->relay = thread_task_start(loop, relay, NULL, login);
    login->login = thread_task_start(loop, log_in, on_done, login);
    return login;
}

void agent_login_cancel(struct agent_login *login)
{
    if (!login)
        return;
    login->stop = true;
    shutdown(login->request.session_fd, SHUT_RDWR);
    stop_threads(login);
    free(login);
}
