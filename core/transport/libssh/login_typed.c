#include "core/base/mem.h"
#include "core/transport/libssh/login.h"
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

int login_with_password(struct login *login)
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

int login_with_prompts(struct login *login)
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

void typed_login_free(struct typed_login *typed)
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
