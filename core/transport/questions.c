#include "core/transport/questions.h"

#include <openssl/crypto.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/transport/handles.h"
#include "core/transport/list.h"

enum { MAX_WRONG_REPLIES = 3 };

struct questions {
    struct prompter prompter;
    uv_timer_t *timer;
    struct list topics;
    struct topic *open;
};

struct topic {
    struct prompt prompt;
    struct questions *questions;
    struct list_node node;
    struct list askings; /* Those that wait for the user. */
    char *name;
    char *text;
    bool settled;
    char *reply;
    int wrong_replies;
};

struct asking {
    struct question question;
    struct topic *topic; /* NULL once the reply is on its way. */
    struct list_node node;
    uv_timer_t *timer;
    char *reply;
};

void secret_free(char *secret)
{
    if (secret)
        OPENSSL_cleanse(secret, strlen(secret));
    free(secret);
}

static void free_topic(struct topic *topic)
{
    list_remove(&topic->questions->topics, &topic->node);
    free(topic->name);
    free(topic->text);
    secret_free(topic->reply);
    free(topic);
}

static void show_next(uv_timer_t *timer)
{
    struct questions *questions = timer->data;
    for (struct list_node *node = questions->topics.first; node && !questions->open;
         node = node->next)
        if (((struct topic *)node->item)->askings.first)
            questions->open = node->item;
    if (questions->open)
        questions->prompter.ask(questions->prompter.context, &questions->open->prompt);
}

static void schedule(struct questions *questions)
{
    if (!questions->open)
        uv_timer_start(questions->timer, show_next, 0, 0);
}

static void deliver(uv_timer_t *timer)
{
    struct asking *asking = timer->data;
    handle_release_with_data(timer);
    asking->question.answered(asking->question.context, asking->reply);
    secret_free(asking->reply);
}

static void send_reply(struct asking *asking, const char *reply)
{
    asking->topic = NULL;
    asking->reply = mem_strdup(reply);
    uv_timer_start(asking->timer, deliver, 0, 0);
}

static void take_answer(struct prompt *prompt, const char *reply)
{
    struct topic *topic = (struct topic *)prompt;
    if (reply && topic->name && !*reply)
        reply = NULL;
    if (prompt->kind == PROMPT_CONFIRM && !text_equal(reply, "yes"))
        reply = NULL;
    topic->questions->open = NULL;
    schedule(topic->questions);
    topic->settled = true;
    topic->reply = mem_strdup(reply);
    for (struct asking *asking; (asking = list_first(&topic->askings));) {
        list_remove(&topic->askings, &asking->node);
        send_reply(asking, reply);
    }
    if (!topic->name)
        free_topic(topic);
}

struct questions *questions_new(uv_loop_t *loop, const struct prompter *prompter)
{
    struct questions *questions = mem_alloc(1, sizeof *questions);
    questions->prompter = *prompter;
    questions->timer = handle_new_timer(loop, questions);
    return questions;
}

void questions_close(struct questions *questions)
{
    while (questions->topics.first)
        free_topic(list_first(&questions->topics));
    handle_release_with_data(questions->timer);
}

bool questions_have_user(const struct questions *questions)
{
    return questions->prompter.ask != NULL;
}

static struct topic *find_topic(const struct questions *questions, const char *name)
{
    for (struct list_node *node = questions->topics.first; node && name; node = node->next)
        if (text_equal(((struct topic *)node->item)->name, name))
            return node->item;
    return NULL;
}

static void word_prompt(struct topic *topic, const struct question *question)
{
    struct strbuf text = {0};
    strbuf_puts(&text, topic->wrong_replies ? "That was not accepted.\n" : "");
    text_clean_lines(&text, question->text, strlen(question->text));
    while (text.length && strchr(" \n", text.data[text.length - 1]))
        strbuf_truncate(&text, text.length - 1);
    free(topic->text);
    topic->text = strbuf_take(&text);
    topic->prompt = (struct prompt){question->kind, topic->text, take_answer};
}

struct asking *questions_ask(struct questions *questions, const struct question *question)
{
    struct asking *asking = mem_alloc(1, sizeof *asking);
    asking->question = *question;
    asking->timer = handle_new_timer(questions->timer->loop, asking);
    struct topic *topic = find_topic(questions, question->topic);
    if (!questions_have_user(questions) || (topic && topic->settled)) {
        send_reply(asking, topic ? topic->reply : NULL);
        return asking;
    }
    if (!topic) {
        topic = mem_alloc(1, sizeof *topic);
        *topic = (struct topic){.questions = questions, .name = mem_strdup(question->topic)};
        list_append(&questions->topics, &topic->node, topic);
    }
    if (!topic->askings.first)
        word_prompt(topic, question);
    asking->topic = topic;
    list_append(&topic->askings, &asking->node, asking);
    schedule(questions);
    return asking;
}

void asking_cancel(struct asking *asking)
{
    if (!asking)
        return;
    struct topic *topic = asking->topic;
    secret_free(asking->reply);
    handle_release_with_data(asking->timer);
    if (!topic)
        return;
    list_remove(&topic->askings, &asking->node);
    if (topic->askings.first)
        return;
    struct questions *questions = topic->questions;
    if (questions->open == topic) {
        questions->open = NULL;
        if (questions->prompter.withdraw)
            questions->prompter.withdraw(questions->prompter.context, &topic->prompt);
        schedule(questions);
    }
    free_topic(topic);
}

void questions_reject(struct questions *questions, const char *name, const char *reply)
{
    struct topic *topic = find_topic(questions, name);
    if (!topic || !reply || !text_equal(topic->reply, reply))
        return;
    secret_free(topic->reply);
    topic->reply = NULL;
    topic->settled = ++topic->wrong_replies >= MAX_WRONG_REPLIES;
}

void questions_forget_refusals(struct questions *questions)
{
    for (struct list_node *node = questions->topics.first, *next; node; node = next) {
        struct topic *topic = node->item;
        next = node->next;
        if (topic->settled && !topic->reply)
            free_topic(topic);
    }
}

char *questions_topic_for(const char *account, const char *text)
{
    if (strcasestr(text, "password") && !strcasestr(text, "one-time") && !strstr(text, "OTP"))
        return mem_printf("%s %s", account, text);
    return NULL;
}
