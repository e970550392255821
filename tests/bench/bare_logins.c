/* bare_logins ADDRESS KEY COUNT: what logging in takes with libssh and nothing else. It opens that
 * many sessions as root, eight at a time as coldwatch does with one sshd, and waits for a shell in
 * each to answer. All stay open until the last has. */
#include <libssh/libssh.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 8 };

struct work {
    const char *address;
    ssh_key key;
    atomic_long left;
};

static bool log_in(ssh_session session, const struct work *work)
{
    ssh_options_set(session, SSH_OPTIONS_PROCESS_CONFIG, &(bool){false});
    ssh_options_set(session, SSH_OPTIONS_HOST, work->address);
    ssh_options_set(session, SSH_OPTIONS_USER, "root");
    ssh_options_set(session, SSH_OPTIONS_KNOWNHOSTS, "/dev/null");
    ssh_options_set(session, SSH_OPTIONS_NODELAY, &(int){1});
    ssh_options_set(session, SSH_OPTIONS_TIMEOUT, &(long){60});
    if (ssh_connect(session) != SSH_OK ||
        ssh_userauth_publickey(session, NULL, work->key) != SSH_AUTH_SUCCESS)
        return false;
    ssh_channel channel = ssh_channel_new(session);
    char answer;
    return ssh_channel_open_session(channel) == SSH_OK &&
           ssh_channel_request_exec(channel, "exec /bin/sh -s") == SSH_OK &&
           ssh_channel_write(channel, "echo\n", 5) == 5 &&
           ssh_channel_read(channel, &answer, 1, 0) == 1;
}

static void *log_in_all(void *context)
{
    struct work *work = context;
    while (atomic_fetch_sub(&work->left, 1) > 0) {
        ssh_session session = ssh_new();
        if (!log_in(session, work)) {
            fprintf(stderr, "bare_logins: %s\n", ssh_get_error(session));
            exit(1);
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    struct work work = {.address = argv[1]};
    if (argc != 4 || ssh_pki_import_privkey_file(argv[2], NULL, NULL, NULL, &work.key) != SSH_OK)
        return 2;
    work.left = strtol(argv[3], NULL, 10);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, log_in_all, &work);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
