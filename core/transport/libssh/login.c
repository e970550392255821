#include "core/transport/libssh/login.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/stderr_tail.h"
#include "core/transport/prompt_queue.h"
#include "core/transport/shared.h"

enum { MAX_ROUNDS = 3, MAX_PROMPTS = 32 };

struct typed_login {
    struct login *login;
    struct asking *asking;
    bool answered;
    char *reply;
    char *topic;
    char *password; /* The last reply that is remembered, and its topic: for when it is refused. */
    char *password_topic;
    bool in_prompts; /* The server's prompts are being answered. */
    int next_prompt;
    int prompts_seen;
    int rounds;
    bool given_up;
};

static void on_answer(void *context, const char *reply)
{
    struct typed_login *typed = context;
    typed->asking = NULL;
    typed->answered = true;
    secret_free(typed->reply);
    typed->reply = mem_strdup(reply);
    if (reply && typed->topic) {
        secret_free(typed->password);
        typed->password = mem_strdup(reply);
        mem_set_string(&typed->password_topic, typed->topic);
    }
    login_await_user(typed->login, false);
}

/* Takes over text. */
static int ask(struct typed_login *typed, char *text, const char *prompt)
{
    struct login *login = typed->login;
    free(typed->topic);
    typed->topic = prompt_queue_topic_for(login->account, prompt);
    typed->asking =
        prompt_queue_ask(login->session->transport->prompt_queue,
                         &(struct question){PROMPT_SECRET, text, typed->topic, on_answer, typed});
    free(text);
    login_await_user(login, true);
    return SSH_AUTH_AGAIN;
}

static int give_up(struct typed_login *typed, const char *note)
{
    if (!typed->given_up)
        login_note(typed->login, "%s", note);
    typed->given_up = true;
    return SSH_AUTH_DENIED;
}

/* NULL if nothing is to be asked. */
static struct typed_login *begin(struct login *login)
{
    if (!login->typed) {
        login->typed = mem_alloc(1, sizeof *login->typed);
        login->typed->login = login;
    }
    if (!login_may_ask(login))
        give_up(login->typed, "a password needs a terminal to ask on");
    return login->typed->given_up ? NULL : login->typed;
}

/* After a refusal only the user tries again, by typing another. */
static void take_refusal(struct typed_login *typed)
{
    prompt_queue_reject(typed->login->session->transport->prompt_queue, typed->password_topic,
                        typed->password);
    typed->login->refusals++;
    if (++typed->rounds >= MAX_ROUNDS)
        give_up(typed, "the password was wrong");
}

static int declined(struct typed_login *typed)
{
    return give_up(typed, typed->rounds ? "the password was wrong" : "no password was given");
}

static int login_with_password(struct login *login)
{
    struct typed_login *typed = begin(login);
    if (!typed)
        return SSH_AUTH_DENIED;
    if (!typed->answered)
        return ask(typed, mem_printf("Password for %s:", login->account), "password");
    if (!typed->reply)
        return declined(typed);
    int status = ssh_userauth_password(login->session->ssh, NULL, typed->reply);
    typed->answered = status == SSH_AUTH_AGAIN;
    if (status != SSH_AUTH_DENIED)
        return status;
    take_refusal(typed);
    return login_with_password(login);
}

/* Gives SUCCESS once each of the server's prompts has its answer. */
static int answer_prompts(struct typed_login *typed)
{
    ssh_session ssh = typed->login->session->ssh;
    if (typed->answered) {
        typed->answered = false;
        if (!typed->reply)
            return declined(typed);
        ssh_userauth_kbdint_setanswer(ssh, (unsigned)typed->next_prompt++, typed->reply);
    }
    if (typed->next_prompt >= ssh_userauth_kbdint_getnprompts(ssh))
        return SSH_AUTH_SUCCESS;
    const char *prompt = ssh_userauth_kbdint_getprompt(ssh, (unsigned)typed->next_prompt, NULL);
    const char *advice = ssh_userauth_kbdint_getinstruction(ssh);
    if (!prompt || ++typed->prompts_seen > MAX_PROMPTS)
        return give_up(typed, "the host asks too many questions");
    return ask(typed,
               mem_printf("%.1000s%s(%s) %.1000s", advice ? advice : "",
                          advice && *advice ? "\n" : "", typed->login->account, prompt),
               prompt);
}

static int login_with_prompts(struct login *login)
{
    struct typed_login *typed = begin(login);
    while (typed && !typed->given_up) {
        int status = typed->in_prompts ? answer_prompts(typed) : SSH_AUTH_SUCCESS;
        if (status != SSH_AUTH_SUCCESS)
            return status;
        status = ssh_userauth_kbdint(login->session->ssh, NULL, NULL);
        typed->in_prompts = status == SSH_AUTH_INFO;
        typed->next_prompt = 0;
        if (status == SSH_AUTH_DENIED && typed->prompts_seen) {
            typed->prompts_seen = 0;
            take_refusal(typed);
        } else if (status != SSH_AUTH_INFO) {
            return status;
        }
    }
    return SSH_AUTH_DENIED;
}

static void typed_login_free(struct typed_login *typed)
{
    if (!typed)
        return;
    asking_cancel(typed->asking);
    secret_free(typed->reply);
    secret_free(typed->password);
    free(typed->topic);
    free(typed->password_topic);
    free(typed);
}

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
    bool in_transit = banner && stderr_tail_says_booting(banner);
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
