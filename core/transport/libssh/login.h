/* Between the parts of a libssh login: the order of methods, keys, and typed secrets. */
#ifndef CW_TRANSPORT_LIBSSH_LOGIN_H
#define CW_TRANSPORT_LIBSSH_LOGIN_H
#include "core/transport/libssh/session_parts.h"

/* Each method is called until it gives anything but SSH_AUTH_AGAIN. DENIED: it has no more to try.
 */
struct login {
    struct session *session;
    char *account;
    bool greeted;       /* The "none" request, which lists the server's methods, is answered. */
    unsigned exhausted; /* SSH_AUTH_METHOD_* bits. */
    int method;         /* The one under way, or 0. */
    struct key_login *keys;
    struct typed_login *typed;
    struct strbuf tried; /* For the message, if all fail. */
    size_t refusals;
    bool awaits_user;
    const char *beyond_libssh; /* Something left that the system ssh could try. */
};

__attribute__((format(printf, 2, 3))) void login_note(struct login *login, const char *format, ...);
bool login_may_ask(const struct login *login);
void login_await_user(struct login *login, bool awaits);

int login_with_keys(struct login *login);
void key_login_free(struct key_login *keys); /* Accepts NULL. */
#endif
