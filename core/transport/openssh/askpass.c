#include "core/transport/openssh/askpass.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/mem.h"
#include "core/base/os/descriptors.h"
#include "core/base/os/handles.h"
#include "core/base/os/private_folder.h"
#include "core/base/text.h"
#include "core/transport/child.h"
#include "core/transport/prompt_queue.h"
#include "core/transport/shared.h"

#define SOCKET_VARIABLE "COLDWATCH_ASKPASS"

enum { MAX_QUESTION_BYTES = 8192, AFTER_ANSWER_MS = 60000 };

extern char **environ; // NOLINT(readability-redundant-declaration): macOS does not declare it.

struct askpass {
    struct transport *transport;
    struct connection_events events;
    char *account;
    char *path;
    struct names variables;
    const char **environment;
    uv_pipe_t *listener;
    uv_pipe_t *helper;
    char buffer[512];
    struct strbuf question;
    struct asking *asking;
    char *topic;
    char *reply;
};

void transport_serve_ssh(int argc, char **argv)
{
    const char *path = getenv(SOCKET_VARIABLE);
    if (!path || argc != 2)
        return;
    if (text_equal(getenv("SSH_ASKPASS_PROMPT"), "none")) /* A notice, which needs no answer. */
        exit(0);
    int fd = descriptors_connect_unix(path);
    if (fd < 0)
        exit(1);
    descriptors_set_blocking(fd, true);
    dprintf(fd, "%s", argv[1]);
    shutdown(fd, SHUT_WR);
    char reply[1024];
    bool answered = false;
    for (ssize_t length; (length = read(fd, reply, sizeof reply)) > 0;)
        answered = write(STDOUT_FILENO, reply, (size_t)length) == length;
    exit(answered ? 0 : 1);
}

static void drop_helper(struct askpass *askpass)
{
    asking_cancel(askpass->asking);
    askpass->asking = NULL;
    handle_release(askpass->helper);
    askpass->helper = NULL;
    strbuf_free(&askpass->question);
}

static bool asks_to_confirm(const struct askpass *askpass)
{
    return strstr(strbuf_text(&askpass->question), "(yes/no") != NULL;
}

static bool asks_for_passphrase(const struct askpass *askpass)
{
    return text_starts_with(strbuf_text(&askpass->question), "Enter passphrase for ");
}

static void on_answer(void *context, const char *reply)
{
    struct askpass *askpass = context;
    askpass->asking = NULL;
    if (!reply && !asks_to_confirm(askpass) && !asks_for_passphrase(askpass)) {
        /* ssh would try an empty password, which counts against us on the host. */
        askpass->events.down(askpass->events.context, LINK_FAILURE_LOGIN,
                             "the login was refused for want of the right password; reconnect to "
                             "be asked again");
        return;
    }
    secret_free(askpass->reply);
    askpass->reply = mem_strdup(reply);
    if (reply) {
        uv_buf_t parts[] = {uv_buf_init(askpass->reply, (unsigned)strlen(reply)),
                            uv_buf_init((char *)"\n", 1)};
        uv_try_write((uv_stream_t *)askpass->helper, parts, COUNT_OF(parts));
    }
    drop_helper(askpass);
    askpass->events.deadline(askpass->events.context, AFTER_ANSWER_MS, "the login");
}

static void ask(struct askpass *askpass)
{
    struct prompt_queue *prompt_queue = askpass->transport->prompt_queue;
    const char *text = strbuf_text(&askpass->question);
    bool confirms = asks_to_confirm(askpass);
    char *topic = confirms || asks_for_passphrase(askpass)
                      ? mem_strdup(text)
                      : prompt_queue_topic_for(askpass->account, text);
    if (topic && text_equal(topic, askpass->topic)) /* It asks again, so the answer was wrong. */
        prompt_queue_reject(prompt_queue, topic, askpass->reply);
    free(askpass->topic);
    askpass->topic = topic;
    /* The prompter has its own way to say yes and no. */
    const char *choices = confirms ? strstr(text, " (yes/no") : NULL;
    char *shown = choices ? mem_printf("%.*s?", (int)(choices - text), text) : mem_strdup(text);
    askpass->events.deadline(askpass->events.context, 0, NULL);
    askpass->asking =
        prompt_queue_ask(prompt_queue, &(struct question){confirms ? PROMPT_CONFIRM : PROMPT_SECRET,
                                                          shown, topic, on_answer, askpass});
    free(shown);
}

static void lend_buffer(uv_handle_t *pipe, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct askpass *askpass = pipe->data;
    *buffer = uv_buf_init(askpass->buffer, sizeof askpass->buffer);
}

static void on_read(uv_stream_t *helper, ssize_t length, const uv_buf_t *buffer)
{
    struct askpass *askpass = helper->data;
    if (length > 0 && askpass->question.length < MAX_QUESTION_BYTES)
        strbuf_add(&askpass->question, buffer->base, (size_t)length);
    if (length < 0) {
        uv_read_stop(helper);
        ask(askpass);
    }
}

static void on_helper(uv_stream_t *listener, int status)
{
    struct askpass *askpass = listener->data;
    if (status < 0)
        return;
    drop_helper(askpass);
    askpass->helper = handle_new_pipe(listener->loop, askpass);
    if (uv_accept(listener, (uv_stream_t *)askpass->helper) == 0)
        uv_read_start((uv_stream_t *)askpass->helper, lend_buffer, on_read);
}

static void build_environment(struct askpass *askpass, const char *program)
{
    struct names *variables = &askpass->variables;
    names_take(variables, mem_printf(SOCKET_VARIABLE "=%s", askpass->path));
    names_take(variables, mem_printf("SSH_ASKPASS=%s", program));
    names_add(variables, "SSH_ASKPASS_REQUIRE=force");
    if (!getenv("DISPLAY")) /* Before OpenSSH 8.4, it would not ask without one. */
        names_add(variables, "DISPLAY=none");
    for (char **variable = environ; *variable; variable++)
        if (!text_starts_with(*variable, "SSH_ASKPASS"))
            names_add(variables, *variable);
    askpass->environment = child_argv(variables);
}

struct askpass *askpass_open(struct transport *transport, const char *account,
                             const struct connection_events *events)
{
    char program[PATH_MAX];
    struct error ignored;
    if (!prompt_queue_have_user(transport->prompt_queue) ||
        uv_exepath(program, &(size_t){sizeof program}) != 0)
        return NULL;
    struct askpass *askpass = mem_alloc(1, sizeof *askpass);
    *askpass =
        (struct askpass){transport, *events, mem_strdup(account), private_socket_path(&ignored),
                         .listener = handle_new_pipe(transport->loop, askpass)};
    if (!askpass->path || uv_pipe_bind(askpass->listener, askpass->path) != 0 ||
        uv_listen((uv_stream_t *)askpass->listener, 1, on_helper) != 0) {
        askpass_close(askpass);
        return NULL;
    }
    build_environment(askpass, program);
    return askpass;
}

void askpass_close(struct askpass *askpass)
{
    if (!askpass)
        return;
    drop_helper(askpass);
    handle_release_with_data(askpass->listener);
    private_socket_remove(askpass->path);
    names_clear(&askpass->variables);
    free(askpass->environment);
    free(askpass->account);
    free(askpass->topic);
    secret_free(askpass->reply);
}

const char *const *askpass_environment(const struct askpass *askpass)
{
    return askpass ? askpass->environment : NULL;
}
