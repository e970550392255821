#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/transport/libssh/known_hosts.h"
#include "core/transport/libssh/session_parts.h"
#include "core/transport/prompt_queue.h"
#include "core/transport/shared.h"

struct trust {
    struct session *session;
    const char *type;
    char *base64;
    char *fingerprint;
    struct known_hosts_search *search;
    struct asking *asking;
    enum progress progress;
};

static void search_files(struct trust *trust, bool learn);

static void settle(struct trust *trust, enum progress progress)
{
    trust->progress = progress;
    session_wake(trust->session);
}

static void on_answer(void *context, const char *reply)
{
    struct trust *trust = context;
    trust->asking = NULL;
    if (reply)
        search_files(trust, true);
    else
        settle(trust, session_fail(trust->session, LINK_FAILURE_HOST_KEY,
                                   "the host key (%s %s) was not accepted; reconnect to be asked "
                                   "again",
                                   trust->type, trust->fingerprint));
}

static void judge_unknown(struct trust *trust, const struct known_hosts_result *result)
{
    struct session *session = trust->session;
    const struct ssh_settings *settings = session->request.settings;
    if (!text_equal(ssh_settings_get(settings, "stricthostkeychecking"), "ask") ||
        !prompt_queue_have_user(session->transport->prompt_queue) ||
        ssh_settings_is_on(settings, "batchmode")) {
        settle(trust, session_fail(session, LINK_FAILURE_HOST_KEY,
                                   "unknown host key for %s: %s %s; check it and add it to %s, as "
                                   "by logging in once with ssh",
                                   result->name, trust->type, trust->fingerprint,
                                   result->path ? result->path : "known_hosts"));
        return;
    }
    char *text = mem_printf("The host %s is not known yet. Its %s key has the fingerprint\n%s\n"
                            "Trust it, and add it to %s?",
                            result->name, trust->type, trust->fingerprint,
                            result->path ? result->path : "this run's hosts");
    session_await(session, 0, NULL);
    trust->asking =
        prompt_queue_ask(session->transport->prompt_queue,
                         &(struct question){PROMPT_CONFIRM, text, text, on_answer, trust});
    free(text);
}

static void on_found(void *context, const struct known_hosts_result *result)
{
    struct trust *trust = context;
    struct session *session = trust->session;
    trust->search = NULL;
    if (result->standing == HOST_KEY_KNOWN) {
        settle(trust, PROGRESS_DONE);
    } else if (result->standing == HOST_KEY_REVOKED) {
        settle(trust, session_fail(session, LINK_FAILURE_HOST_KEY,
                                   "the host key of %s (%s %s) is revoked, at %s:%zu; the host "
                                   "needs a new key",
                                   result->name, trust->type, trust->fingerprint, result->path,
                                   result->line));
    } else if (result->standing == HOST_KEY_UNKNOWN) {
        judge_unknown(trust, result);
    } else if (result->standing == HOST_KEY_OTHER_TYPE &&
               !text_equal(result->types, session->request.key_types)) {
        mem_set_string(&session->why, result->types);
        settle(trust, PROGRESS_AGAIN);
    } else {
        settle(trust,
               session_fail(session, LINK_FAILURE_HOST_KEY,
                            "the host key of %s has changed: it is now %s %s, unlike %s:%zu. If "
                            "the host was reinstalled, run `ssh-keygen -f '%s' -R '%s'`",
                            result->name, trust->type, trust->fingerprint, result->path,
                            result->line, result->path, result->name));
    }
}

static void search_files(struct trust *trust, bool learn)
{
    struct session *session = trust->session;
    session_await(session, SESSION_STEP_MS, "the check of the host key");
    trust->search =
        known_hosts_search(session->transport->loop, session->request.settings,
                           &(struct host_key){trust->type, trust->base64}, learn, on_found, trust);
}

static bool read_key(struct trust *trust)
{
    ssh_key key = NULL;
    unsigned char *hash = NULL;
    size_t length = 0;
    if (ssh_get_server_publickey(trust->session->ssh, &key) == SSH_OK &&
        ssh_pki_export_pubkey_base64(key, &trust->base64) == SSH_OK &&
        ssh_get_publickey_hash(key, SSH_PUBLICKEY_HASH_SHA256, &hash, &length) == SSH_OK) {
        trust->type = ssh_key_type_to_char(ssh_key_type(key));
        trust->fingerprint = ssh_get_fingerprint_hash(SSH_PUBLICKEY_HASH_SHA256, hash, length);
    }
    ssh_clean_pubkey_hash(&hash);
    ssh_key_free(key);
    return trust->type && trust->fingerprint;
}

enum progress trust_advance(struct session *session)
{
    if (session->trust)
        return session->trust->progress;
    session->trust = mem_alloc(1, sizeof *session->trust);
    session->trust->session = session;
    if (!read_key(session->trust))
        return session_unsupported(session, "the host's key");
    const char *strictness = ssh_settings_get(session->request.settings, "stricthostkeychecking");
    search_files(session->trust,
                 text_equal(strictness, "accept-new") || text_equal(strictness, "false"));
    return PROGRESS_WAITS;
}

void trust_free(struct trust *trust)
{
    if (!trust)
        return;
    known_hosts_cancel(trust->search);
    asking_cancel(trust->asking);
    ssh_string_free_char(trust->base64);
    ssh_string_free_char(trust->fingerprint);
    free(trust);
}
