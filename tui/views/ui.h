/* The whole dashboard but for its terminal: inputs go in, and canvases come out. It reads the
 * model and never changes it. Times are the caller's, on any clock that does not fall. */
#ifndef CW_VIEWS_UI_H
#define CW_VIEWS_UI_H
#include "core/transport/prompt.h"
#include "core/watch/watch.h"
#include "tui/draw/canvas.h"
#include "tui/keys/keys.h"
#include "tui/terminal/input.h"

struct ui;

enum tone { TONE_PLAIN, TONE_GOOD, TONE_BAD }; /* A bad message stays until a key is pressed. */

struct ui_listener {
    void (*changed)(void *context); /* Other than by an input or the model: draw again. */
    void (*copy)(void *context, const char *text);
    void (*request)(void *context, enum key_action action); /* Quit, suspend, theme and the like. */
    void *context;
};

struct ui *ui_new(const struct ui_listener *listener);
struct prompter ui_prompter(struct ui *ui);
void ui_attach(struct ui *ui, struct watch *watch); /* Before the first input or frame. */
void ui_favour_cards(struct ui *ui);                /* Opens with cards even if they must scroll. */

/* For when the screen has gone. Gives whether a restart has yet to start what it has stopped. From
 * now on, and at ui_detach, the outcomes of actions are appended to reports. */
bool ui_finish_restarts(struct ui *ui, struct strbuf *reports);

/* Just before watch_close. Says whether it left an action unfinished. */
bool ui_detach(struct ui *ui);
void ui_free(struct ui *ui); /* After watch_close. */

void ui_input(struct ui *ui, const struct input *input, int64_t now_ms);

/* Gives the milliseconds after which it wants another frame even if nothing happens. */
int64_t ui_draw(struct ui *ui, struct canvas *canvas, int64_t now_ms);
/* At the request DO_SHELL: the program to lend the terminal to, with NULL after its last word. Then
 * say how it ended. */
char **ui_lent_command(const struct ui *ui);
void ui_terminal_returned(struct ui *ui, int status);
bool ui_shows_log_of(const struct ui *ui, struct service_id id);
void ui_shown(struct ui *ui); /* The last frame has reached the terminal. */

__attribute__((format(printf, 3, 4))) void ui_say(struct ui *ui, enum tone tone, const char *format,
                                                  ...);
#endif
