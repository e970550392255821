/* The parts of a report that describe some services at one moment. */
#ifndef CW_REPORT_SECTIONS_H
#define CW_REPORT_SECTIONS_H
#include "core/judge/judge.h"

/* The most important first: long lists are cut. */
struct status_list {
    const struct judgement *judgement;
    const struct service_status **services;
    size_t count;
};

/* The title, and the beginning of a sentence that counts the hosts and the services. */
void section_title(struct strbuf *out, const struct fleet *fleet);
void section_name(struct strbuf *out, const struct service *service); /* HOST/SERVICE */

void section_states(struct strbuf *out, const struct status_list *list);
void section_configuration(struct strbuf *out, const struct status_list *list);
void section_gpus(struct strbuf *out, const struct status_list *list);
void section_slowdowns(struct strbuf *out,
                       const struct status_list *list); /* Nothing if there is none. */
/* All that follows the heading of one verdict. */
void section_trouble(struct strbuf *out, const struct judgement *judgement,
                     const struct verdict *verdict);

struct status_list
status_list_of_fleet(const struct judgement *judgement); /* The caller frees its array. */
#endif
