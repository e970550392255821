#include <string.h>

#include "core/base/mem.h"
#include "core/transport/libssh/agent.h"
#include "core/transport/libssh/login.h"
#include "core/transport/shared.h"

enum { AGENT_MS = 70000 };

enum key_stage { KEY_UNTRIED, KEY_OFFERED, KEY_WANTED, KEY_SIGNING };

struct candidate {
    const struct key_file *shown; /* A key, or a certificate. */
    const struct key_file *key;   /* NULL for a certificate whose key is in no file. */
};

struct key_login {
    struct login *login;
    struct candidate *candidates;
    struct agent_wish *wishes; /* One for each candidate. */
    size_t count;
    size_t next;
    enum key_stage stage;
    bool asked;
    ssh_key certified; /* The private key with its certificate. */
    struct agent_login *agent;
    int agent_status;
    struct unlocking *unlocking;
};

static void add_certificate(struct key_login *keys, const char *path, const struct names *key_paths)
{
    struct keyring *keyring = keys->login->session->transport->keyring;
    struct candidate candidate = {.shown = keyring_certificate(keyring, path)};
    if (!candidate.shown || !candidate.shown->public_key)
        return;
    for (size_t i = 0; i < key_paths->count && !candidate.key; i++) {
        const struct key_file *key = keyring_key(keyring, key_paths->items[i]);
        if (key && key_file_certifies(candidate.shown, key))
            candidate.key = key;
    }
    *ARRAY_PUSH(keys->candidates, keys->count) = candidate;
}

static void gather(struct key_login *keys)
{
    const struct session *session = keys->login->session;
    struct names key_paths = {0};
    struct names certificates = {0};
    ssh_settings_paths(session->request.settings, "identityfile", &key_paths);
    ssh_settings_paths(session->request.settings, "certificatefile", &certificates);
    for (size_t i = 0, named = certificates.count; i < key_paths.count && !named; i++)
        names_take(&certificates, mem_printf("%s-cert.pub", key_paths.items[i]));
    for (size_t i = 0; i < certificates.count; i++)
        add_certificate(keys, certificates.items[i], &key_paths);
    for (size_t i = 0; i < key_paths.count; i++) {
        const struct key_file *key = keyring_key(session->transport->keyring, key_paths.items[i]);
        if (key)
            *ARRAY_PUSH(keys->candidates, keys->count) = (struct candidate){key, key};
        else if (key_paths.count == 1)
            login_note(keys->login, "there is no key %s", key_paths.items[i]);
    }
    keys->wishes = mem_alloc(keys->count, sizeof *keys->wishes);
    for (size_t i = 0; i < keys->count; i++)
        keys->wishes[i].blob = &keys->candidates[i].shown->blob;
    names_clear(&key_paths);
    names_clear(&certificates);
}

static void on_agent_done(void *context, const struct agent_result *result)
{
    struct key_login *keys = context;
    struct login *login = keys->login;
    keys->agent = NULL;
    keys->agent_status = result->status;
    if (result->silent)
        login_note(login, "ssh-agent does not answer");
    else if (result->offered)
        login_note(login, "tried %zu of ssh-agent's keys", result->offered);
    if (result->status != SSH_AUTH_SUCCESS && result->offered > 1)
        login->refusals++;
    if (result->has_fido_key)
        login->beyond_libssh = "a FIDO key";
    login->session->lent = false;
    login_await_user(login, false);
}

static void start_agent(struct key_login *keys)
{
    struct session *session = keys->login->session;
    char *path = ssh_settings_agent(session->request.settings);
    struct agent_request request = {
        session->ssh,  session->request.fd,
        path,          keys->wishes,
        keys->count,   ssh_settings_is_on(session->request.settings, "identitiesonly"),
        on_agent_done, keys};
    keys->agent = path && *path ? agent_login_start(session->transport->loop, &request) : NULL;
    session->lent = keys->agent != NULL;
    if (keys->agent)
        session_await(session, AGENT_MS, "the login with ssh-agent");
    free(path);
}

static void on_unlocked(void *context)
{
    struct key_login *keys = context;
    keys->unlocking = NULL;
    login_await_user(keys->login, false);
}

/* libssh puts a certificate into the key itself, which other hosts use without it. */
static ssh_key certify(const struct candidate *candidate)
{
    ssh_key copy = NULL;
#if LIBSSH_VERSION_INT >= SSH_VERSION_INT(0, 10, 0)
    copy = ssh_key_dup(candidate->key->private_key);
#endif
    if (copy && ssh_pki_copy_cert_to_privkey(candidate->shown->public_key, copy) == SSH_OK)
        return copy;
    ssh_key_free(copy);
    return NULL;
}

static bool agent_holds(const struct key_login *keys, const struct key_file *key)
{
    for (size_t i = 0; i < keys->count; i++)
        if (keys->candidates[i].shown == key && keys->wishes[i].held)
            return true;
    return false;
}

/* Gives SUCCESS when there is a private key to sign with. */
static int get_private_key(struct key_login *keys, const struct candidate *candidate)
{
    struct login *login = keys->login;
    const struct key_file *key = candidate->key;
    if (key && key->private_key)
        return SSH_AUTH_SUCCESS;
    if (!key || (candidate->shown != key && (!key->locked || agent_holds(keys, key)))) {
        login->beyond_libssh = "a certificate whose key is in the agent";
    } else if (key->locked && !keys->asked && login_may_ask(login)) {
        keys->asked = true;
        keys->unlocking = keyring_unlock(key, on_unlocked, keys);
        login_await_user(login, true);
        return SSH_AUTH_AGAIN;
    } else {
        login_note(login, key->locked ? "%s needs its passphrase" : "%s is not in ssh-agent",
                   key->path);
    }
    return SSH_AUTH_DENIED;
}

static int note_refusal(struct key_login *keys, const char *path, int status)
{
    if (status == SSH_AUTH_DENIED) {
        login_note(keys->login, "tried %s", path);
        keys->login->refusals++;
    }
    return status;
}

/* A locked key is offered first, so that no passphrase is asked for a key that the host refuses. */
static int try_candidate(struct key_login *keys, const struct candidate *candidate)
{
    ssh_session ssh = keys->login->session->ssh;
    const struct key_file *key = candidate->key;
    bool is_certificate = key != candidate->shown;
    const char *path = candidate->shown->path;
    if (key && key->foreign) {
        keys->login->beyond_libssh = "a FIDO key, or one of a kind that it cannot read";
        return SSH_AUTH_DENIED;
    }
    if (keys->stage == KEY_UNTRIED)
        keys->stage =
            (key && key->private_key) || !candidate->shown->public_key ? KEY_WANTED : KEY_OFFERED;
    if (keys->stage == KEY_OFFERED) {
        int status = ssh_userauth_try_publickey(ssh, NULL, candidate->shown->public_key);
        if (status != SSH_AUTH_SUCCESS)
            return note_refusal(keys, path, status);
        keys->stage = KEY_WANTED;
    }
    if (keys->stage == KEY_WANTED) {
        int status = get_private_key(keys, candidate);
        if (status != SSH_AUTH_SUCCESS)
            return status;
        keys->certified = key && is_certificate ? certify(candidate) : NULL;
        if (is_certificate && !keys->certified) {
            keys->login->beyond_libssh = "a certificate";
            return SSH_AUTH_DENIED;
        }
        keys->stage = KEY_SIGNING;
    }
    ssh_key signer = keys->certified ? keys->certified : key ? key->private_key : NULL;
    return note_refusal(keys, path, ssh_userauth_publickey(ssh, NULL, signer));
}

int login_with_keys(struct login *login)
{
    if (!login->keys) {
        login->keys = mem_alloc(1, sizeof *login->keys);
        *login->keys = (struct key_login){.login = login, .agent_status = SSH_AUTH_DENIED};
        gather(login->keys);
        start_agent(login->keys);
    }
    struct key_login *keys = login->keys;
    int status = keys->agent ? SSH_AUTH_AGAIN : keys->agent_status;
    keys->agent_status = SSH_AUTH_DENIED;
    while ((status == SSH_AUTH_DENIED || status == SSH_AUTH_ERROR) && keys->next < keys->count &&
           !session_is_dead(login->session)) {
        if (!keys->wishes[keys->next].held)
            status = try_candidate(keys, &keys->candidates[keys->next]);
        if (status == SSH_AUTH_AGAIN)
            break;
        ssh_key_free(keys->certified);
        keys->certified = NULL;
        keys->stage = KEY_UNTRIED;
        keys->asked = false;
        keys->next++;
    }
    return status;
}

void key_login_free(struct key_login *keys)
{
    if (!keys)
        return;
    agent_login_cancel(keys->agent);
    unlocking_cancel(keys->unlocking);
    ssh_key_free(keys->certified);
    free(keys->candidates);
    free(keys->wishes);
    free(keys);
}
