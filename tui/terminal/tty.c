#include "tui/terminal/tty.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "core/base/mem.h"
#include "core/base/text.h"

enum { STALL_PATIENCE_MS = 1000 };

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGQUIT};

/* Global, because a signal handler and atexit need it. */
static struct {
    volatile sig_atomic_t taken;
    pid_t owner; /* 0 until it is first taken. A forked child must leave it alone. */
    int descriptor;
    struct termios modes;
    char farewell[512];
    struct sigaction earlier[COUNT_OF(fatal_signals)];
} tty;

int tty_open(struct error *error)
{
    if (!isatty(STDOUT_FILENO)) {
        error_write(error, "the dashboard needs a terminal, and its output is not one. Use "
                           "`coldwatch status` in a pipe or a script, and `ssh -t` over ssh");
        return -1;
    }
    int flags = O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    const char *name = ttyname(STDOUT_FILENO);
    int descriptor = name ? open(name, flags) : -1;
    if (descriptor < 0) /* After su, the device still belongs to the first user. */
        descriptor = open("/dev/tty", flags);
    if (descriptor < 0)
        error_write(error, "cannot open the terminal %s: %s", name ? name : "/dev/tty",
                    strerror(errno));
    return descriptor;
}

static bool write_patiently(const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        struct pollfd wanted = {.fd = tty.descriptor, .events = POLLOUT};
        if (poll(&wanted, 1, STALL_PATIENCE_MS) == 0)
            return false;
        ssize_t written = write(tty.descriptor, text, left);
        if (written < 0 && errno != EINTR)
            return false;
        text += written > 0 ? written : 0;
        left -= written > 0 ? (size_t)written : 0;
    }
    return true;
}

void tty_give_back(void)
{
    if (!tty.taken || getpid() != tty.owner)
        return;
    tty.taken = false;
    if (!write_patiently(tty.farewell)) {
        tcflush(tty.descriptor, TCOFLUSH);
        write_patiently(tty.farewell);
    }
    tcflush(tty.descriptor, TCIFLUSH); /* Keys that were meant for us must not reach the shell. */
    tcsetattr(tty.descriptor, TCSANOW, &tty.modes);
}

/* A fault comes again by itself, with its address, for a sanitizer or a core dump. */
static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    tty_give_back();
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &tty.earlier[i], NULL);
    bool is_fault =
        number != SIGABRT && number != SIGQUIT && info->si_code > 0 && info->si_code != SI_USER;
    if (!is_fault)
        raise(number);
}

static void guard(void)
{
    struct sigaction action = {.sa_sigaction = on_fatal_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    static char spare_stack[1 << 16]; /* For when the crash is the stack's overflow. */
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, &tty.earlier[i]);
    /* Last words, such as "out of memory", are held until exit has restored the screen. */
    static char last_words[BUFSIZ];
    setvbuf(stderr, last_words, _IOFBF, sizeof last_words);
    atexit(tty_give_back);
    tty.owner = getpid();
}

void tty_take(int descriptor, const char *farewell)
{
    if (!tty.owner)
        guard();
    if (!tty.taken) {
        tty.descriptor = descriptor;
        tcflow(descriptor, TCOON); /* In the background, this stops us until the shell lets go. */
        tcgetattr(descriptor, &tty.modes);
        text_copy(tty.farewell, sizeof tty.farewell, farewell);
    }
    struct termios raw = tty.modes;
    cfmakeraw(&raw);
    tty.taken = true;
    tcsetattr(descriptor, TCSANOW, &raw);
}
