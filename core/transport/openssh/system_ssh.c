#include "core/transport/openssh/system_ssh.h"

#include <string.h>

#include "core/base/embedded.h"
#include "core/base/mem.h"
#include "core/base/os/private_folder.h"
#include "core/base/stderr_tail.h"
#include "core/base/text.h"
#include "core/base/timer.h"
#include "core/transport/child.h"
#include "core/transport/openssh/askpass.h"
#include "core/transport/shared.h"

enum { LOGIN_MS = 60000 }; /* ssh times the connect itself; a FIDO key waits for a touch. */

struct system_ssh {
    struct connection connection;
    struct transport *transport;
    struct connection_events events;
    struct timer *timer;
    char *own_socket;    /* NULL when the master is the user's. */
    char *socket_option; /* -S with the master's socket. */
    struct byte_stream *master;
    struct askpass *askpass;
    struct strbuf said;
    bool up;
};

/* A client reads no config, and where its master has gone it must fail rather than log in anew. */
#define CLIENT_OPTIONS "-Fnone", "-oProxyCommand=false", "-oBatchMode=yes"

static struct byte_stream *open_shell(struct connection *connection,
                                      const struct byte_stream_events *events, struct error *error)
{
    const struct system_ssh *ssh = (struct system_ssh *)connection;
    const char *argv[] = {"ssh", CLIENT_OPTIONS, ssh->socket_option, "-T", "host", REMOTE_SHELL,
                          NULL};
    struct child_request request = {argv, .kill_on_close = true, .is_ssh = true, .events = *events};
    return child_start(ssh->transport->children, &request, error);
}

char *system_ssh_forward_command(const struct connection *connection,
                                 const struct ssh_settings *settings)
{
    const struct system_ssh *ssh = (const struct system_ssh *)connection;
    char *target = mem_printf("-W[%s]:%s", ssh_settings_get(settings, "hostname"),
                              ssh_settings_get(settings, "port"));
    const char *words[] = {"ssh", CLIENT_OPTIONS, ssh->socket_option, target, "host"};
    struct strbuf command = {0};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        strbuf_puts(&command, i ? " " : "");
        strbuf_shell_word(&command, words[i]);
    }
    free(target);
    return strbuf_take(&command);
}

static void close_connection(struct connection *connection)
{
    struct system_ssh *ssh = (struct system_ssh *)connection;
    byte_stream_drop(&ssh->master);
    askpass_close(ssh->askpass);
    private_socket_remove(ssh->own_socket);
    free(ssh->socket_option);
    strbuf_free(&ssh->said);
    timer_free_then(ssh->timer, free);
}

enum link_failure system_ssh_explain(const struct strbuf *said, struct error *error)
{
    static const struct {
        const char *sign;
        enum link_failure failure;
        const char *lead;
        const char *fix;
    } causes[] = {
        {"revoked", LINK_FAILURE_HOST_KEY, "the host key is revoked", "the host needs a new key"},
        {"IDENTIFICATION HAS CHANGED", LINK_FAILURE_HOST_KEY, "the host key has changed",
         "if the host was reinstalled, remove the old key with `ssh-keygen -R`"},
        {"Host key verification failed", LINK_FAILURE_HOST_KEY, "unknown host key",
         "check it and add it to known_hosts, as by logging in once with ssh"},
        {"Permission denied (", LINK_FAILURE_LOGIN, "the login was refused",
         "check the user, and load the right key with ssh-add or name it in IdentityFile"},
        {"Too many authentication failures", LINK_FAILURE_LOGIN, "the login was refused",
         "name the right key in IdentityFile, with IdentitiesOnly yes"},
        {"Could not resolve", LINK_FAILURE_NAME, "cannot resolve the name",
         "check it, or give it a HostName in ssh config"},
        {"Unable to negotiate", LINK_FAILURE_CONFIG, "no algorithm in common",
         "allow one of the host's in ssh config"},
        {"", LINK_FAILURE_CONNECT, "cannot connect", "check that the host is up and sshd runs"},
    };
    char *lines = stderr_tail_lines(said);
    char *summary = stderr_tail_summary(said);
    size_t i = 0;
    while (!strstr(lines, causes[i].sign))
        i++;
    bool booting = stderr_tail_says_booting(lines);
    if (booting)
        error_write(error, HOST_IS_BOOTING);
    else
        error_write(error, "%s (%s); %s", causes[i].lead, *summary ? summary : "no reason given",
                    causes[i].fix);
    free(lines);
    free(summary);
    return booting ? LINK_FAILURE_CONNECT : causes[i].failure;
}

bool system_ssh_was_dropped(const struct strbuf *said)
{
    return text_starts_with(strbuf_text(said), "kex_exchange_identification: ");
}

static void report_up(void *context)
{
    struct system_ssh *ssh = context;
    ssh->up = true;
    askpass_close(ssh->askpass);
    ssh->askpass = NULL;
    strbuf_free(&ssh->said);
    ssh->events.up(ssh->events.context);
}

static void on_master_data(void *context, bool is_stderr, const char *bytes, size_t length)
{
    struct system_ssh *ssh = context;
    if (is_stderr)
        stderr_tail_add(&ssh->said, bytes, length);
    else if (!ssh->up && memchr(bytes, '\n', length)) /* Its LocalCommand: the socket listens. */
        report_up(ssh);
}

static void on_master_ended(void *context, int exit_status)
{
    (void)exit_status;
    struct system_ssh *ssh = context;
    struct error error;
    enum link_failure failure = LINK_FAILURE_LOST;
    if (ssh->up) {
        char *said = stderr_tail_summary(&ssh->said);
        error_write(&error, "the connection was closed (%s)", *said ? said : "ssh has ended");
        free(said);
    } else {
        failure = system_ssh_explain(&ssh->said, &error);
    }
    if (failure == LINK_FAILURE_CONNECT && system_ssh_was_dropped(&ssh->said))
        ssh->events.dropped(ssh->events.context, error.text);
    else
        ssh->events.down(ssh->events.context, failure, error.text);
}

static void add_master_options(const struct system_ssh *ssh,
                               const struct system_ssh_request *request, struct names *words)
{
    static const char *const always[] = {"-MNTax",
                                         "-oControlPersist=no",
                                         "-oClearAllForwardings=yes",
                                         "-oTunnel=no",
                                         "-oRemoteCommand=none",
                                         "-oLogLevel=INFO",
                                         "-oServerAliveInterval=4",
                                         "-oServerAliveCountMax=3",
                                         "-oPermitLocalCommand=yes",
                                         "-oLocalCommand=echo up"};
    for (size_t i = 0; i < COUNT_OF(always); i++)
        names_add(words, always[i]);
    names_add(words, ssh->socket_option);
    names_take(words, mem_printf("-oConnectTimeout=%d",
                                 (int)(ssh_settings_connect_ms(request->settings) / 1000)));
    if (!ssh->askpass)
        names_add(words, "-oBatchMode=yes");
    if (ssh_settings_is_on(request->settings, "forkafterauthentication"))
        names_add(words, "-oForkAfterAuthentication=no");
    /* With "no", ssh would go on despite a changed or a revoked key. */
    if (!ssh_settings_is_on(request->settings, "stricthostkeychecking"))
        names_add(words, "-oStrictHostKeyChecking=accept-new");
    if (request->bastion) {
        char *command = system_ssh_forward_command(request->bastion, request->settings);
        char *escaped = ssh_escape_tokens(command);
        names_take(words, mem_printf("-oProxyCommand=%s", escaped));
        free(escaped);
        free(command);
    }
}

static bool start_master(struct system_ssh *ssh, const struct system_ssh_request *request,
                         struct error *error)
{
    char *account = ssh_settings_account(request->settings);
    ssh->askpass = askpass_open(ssh->transport, account, &ssh->events);
    free(account);
    struct names words = {0};
    names_add(&words, "/bin/sh");
    names_add(&words, "-c");
    names_add(&words, embedded_text("socket_server.sh"));
    names_add(&words, ssh->own_socket);
    ssh_settings_arguments(request->host, ssh->transport->ssh_config, !request->bastion, &words);
    add_master_options(ssh, request, &words);
    names_add(&words, ssh_settings_destination(request->host));
    const char **argv = child_argv(&words);
    struct child_request child = {argv, askpass_environment(ssh->askpass), .kill_on_close = true,
                                  .events = {on_master_data, on_master_ended, ssh}};
    ssh->master = child_start(ssh->transport->children, &child, error);
    free(argv);
    names_clear(&words);
    ssh->events.deadline(ssh->events.context, ssh_settings_connect_ms(request->settings) + LOGIN_MS,
                         "the login");
    return ssh->master != NULL;
}

struct connection *system_ssh_start(struct transport *transport,
                                    const struct system_ssh_request *request, struct error *error)
{
    static const struct connection_ops ops = {open_shell, close_connection};
    const char *users_socket = ssh_settings_live_master(request->settings);
    char *own_socket = users_socket ? NULL : private_socket_path(error);
    if (!users_socket && !own_socket)
        return NULL;
    char *escaped = ssh_escape_tokens(own_socket ? own_socket : users_socket);
    struct system_ssh *ssh = mem_alloc(1, sizeof *ssh);
    *ssh = (struct system_ssh){{&ops},          transport,
                               request->events, timer_new(transport->loop, NULL, ssh),
                               own_socket,      .socket_option = mem_printf("-S%s", escaped)};
    free(escaped);
    if (users_socket) {
        timer_call(ssh->timer, report_up, 0);
    } else if (!start_master(ssh, request, error)) {
        close_connection(&ssh->connection);
        return NULL;
    }
    return &ssh->connection;
}
