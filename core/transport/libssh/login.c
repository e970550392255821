#include "core/transport/libssh/login.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/stderr_tail.h"
#include "core/transport/prompt_queue.h"
#include "core/transport/shared.h"

static const struct method {
    const char *name;
    const char *setting;
    int bit;
    int (*attempt)(struct login *login);
} methods[] = {
    {"publickey", "pubkeyauthentication", SSH_AUTH_METHOD_PUBLICKEY, login_with_keys},
    {"keyboard-interactive", "kbdinteractiveauthentication", SSH_AUTH_METHOD_INTERACTIVE,
     login_with_prompts},
    {"password", "passwordauthentication", SSH_AUTH_METHOD_PASSWORD, login_with_password},
};

void login_note(struct login *login, const char *format, ...)
{
    if (login->tried.length)
        strbuf_puts(&login->tried, ", ");
    va_list arguments;
    va_start(arguments, format);
    strbuf_vprintf(&login->tried, format, arguments);
    va_end(arguments);
}

bool login_may_ask(const struct login *login)
{
    return prompt_queue_have_user(login->session->transport->prompt_queue) &&
           !ssh_settings_is_on(login->session->request.settings, "batchmode");
}

void login_await_user(struct login *login, bool awaits)
{
    login->awaits_user = awaits;
    session_await(login->session, awaits ? 0 : SESSION_STEP_MS, "the login");
    if (!awaits)
        session_wake(login->session);
}

/* The one under way, or the next that both sides allow, by PreferredAuthentications. */
static const struct method *choose_method(const struct login *login)
{
    const struct ssh_settings *settings = login->session->request.settings;
    const char *order = ssh_settings_get(settings, "preferredauthentications");
    unsigned open = (unsigned)ssh_userauth_list(login->session->ssh, NULL) & ~login->exhausted;
    const struct method *chosen = NULL;
    for (const struct method *method = methods; method < methods + COUNT_OF(methods); method++) {
        if (method->bit == login->method)
            return method;
        if (!(open & (unsigned)method->bit) || !ssh_settings_is_on(settings, method->setting) ||
            (order && !strstr(order, method->name)))
            continue;
        if (!chosen || (order && strstr(order, method->name) < strstr(order, chosen->name)))
            chosen = method;
    }
    return chosen;
}

static bool host_is_in_transit(const struct session *session)
{
    char *banner = ssh_get_issue_banner(session->ssh);
    bool in_transit = banner && stderr_tail_say_booting(banner);
    ssh_string_free_char(banner);
    return in_transit;
}

static enum progress refused(struct login *login, const char *how)
{
    struct session *session = login->session;
    if (host_is_in_transit(session))
        return session_fail(session, LINK_FAILURE_CONNECT, HOST_IS_BOOTING);
    return session_fail(session, LINK_FAILURE_LOGIN,
                        "login as %s was refused%s (%s); check the user, and load the right key "
                        "with ssh-add or name it in IdentityFile",
                        login->account, how,
                        login->tried.length ? login->tried.data : "no key was found to offer");
}

enum progress login_broke_off(struct session *session)
{
    struct login *login = session->login;
    const char *said = ssh_get_error(session->ssh);
    if (login && !login->awaits_user && (login->refusals || strstr(said, "SSH_MSG_DISCONNECT")))
        return refused(login, " after too many tries");
    if (host_is_in_transit(session))
        return session_fail(session, LINK_FAILURE_CONNECT, HOST_IS_BOOTING);
    return session_fail(session, LINK_FAILURE_CONNECT,
                        "the connection was closed during the login (%.200s)", said);
}

static bool leaves_work_for_ssh(struct login *login)
{
    if ((unsigned)ssh_userauth_list(login->session->ssh, NULL) & SSH_AUTH_METHOD_GSSAPI_MIC &&
        ssh_settings_is_on(login->session->request.settings, "gssapiauthentication"))
        login->beyond_libssh = "GSSAPI";
    return login->beyond_libssh != NULL;
}

/* Makes one move; PROGRESS_AGAIN here means that the next one can follow at once. */
static enum progress step(struct login *login)
{
    struct session *session = login->session;
    const struct method *method = login->greeted ? choose_method(login) : NULL;
    /* Before a password is asked for, the system ssh gets to try what is left. */
    if (login->greeted && !login->method && (!method || method->bit != SSH_AUTH_METHOD_PUBLICKEY) &&
        leaves_work_for_ssh(login))
        return session_unsupported(session, login->beyond_libssh);
    if (login->greeted && !method)
        return refused(login, "");
    login->method = method ? method->bit : 0;
    int status = method ? method->attempt(login) : ssh_userauth_none(session->ssh, NULL);
    if (status == SSH_AUTH_AGAIN)
        return PROGRESS_WAITS;
    if (status == SSH_AUTH_SUCCESS)
        return PROGRESS_DONE;
    if (session_is_dead(session))
        return login_broke_off(session);
    if (status != SSH_AUTH_PARTIAL)
        login->exhausted |= (unsigned)login->method;
    login->greeted = true;
    login->method = 0;
    return PROGRESS_AGAIN;
}

enum progress login_advance(struct session *session)
{
    if (!session->login) {
        session->login = mem_alloc(1, sizeof *session->login);
        session->login->session = session;
        session->login->account = ssh_settings_account(session->request.settings);
        session_await(session, SESSION_STEP_MS, "the login");
    }
    enum progress progress = PROGRESS_AGAIN;
    while (progress == PROGRESS_AGAIN)
        progress = session->login->awaits_user ? PROGRESS_WAITS : step(session->login);
    return progress;
}

void login_free(struct login *login)
{
    if (!login)
        return;
    key_login_free(login->keys);
    typed_login_free(login->typed);
    strbuf_free(&login->tried);
    free(login->account);
    free(login);
}
