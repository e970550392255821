/* Every verdict in full, with what it rests on; that on the selected service first. */
#include "core/base/mem.h"
#include "tui/views/document.h"
#include "tui/widgets/status.h"

enum { MEMBERS_LISTED = 64 };

static void write_member(struct page *page, const struct service_status *status, int name_columns)
{
    if (!page_wants(page, status->service->host->name, status->reason))
        return;
    struct pen pen = page_line(page);
    pen_skip(&pen, 4);
    pen_cell(&pen, name_columns, STYLE_TEXT, status->service->host->name);
    pen_cell(&pen, STATUS_BADGE_COLUMNS, state_style(status->state),
             state_badge(status->state).text);
    page_wrap(page, pen, STYLE_MUTED, status->reason ? status->reason : phase_names[status->phase]);
}

static void write_members(struct page *page, const struct verdict *verdict)
{
    const struct group *group = verdict->group;
    int name_columns = 0;
    for (size_t i = 0; i < group->member_count; i++)
        name_columns = int_max(name_columns, columns_of(group->members[i]->service->host->name));
    page_gap(page);
    for (size_t i = 0; i < group->member_count; i++)
        if (group->member_count <= MEMBERS_LISTED || *page->filter ||
            state_is_problem(group->members[i]->state))
            write_member(page, group->members[i], name_columns);
}

static void write_verdict(struct page *page, const struct verdict *verdict)
{
    page_gap(page);
    if (page_wants(page, verdict->text, NULL)) {
        struct pen pen = page_line(page);
        pen_printf(&pen, state_style(verdict->state), "%s ", state_glyph(verdict->state));
        page_wrap(page, pen, verdict->trouble ? STYLE_TITLE : STYLE_TEXT, verdict->text);
    }
    for (size_t i = 0; i < verdict->evidence_count; i++)
        page_text(page, "  · ", STYLE_TEXT, verdict->evidence[i]);
    if (verdict->group && verdict->state != STATE_READY)
        write_members(page, verdict);
}

static bool concerns(const struct verdict *verdict, const struct service_status *status)
{
    return status &&
           (verdict->subject == status || (verdict->group && verdict->group == status->group) ||
            (verdict->deployment && verdict->deployment == status_deployment(status)));
}

static void write_evidence(struct document *document, const struct frame *frame, struct page *page)
{
    const struct judgement *judgement = frame->judgement;
    const struct service_status *status = judgement_service(judgement, document->view.subject);
    for (size_t i = 0; i < judgement->verdict_count; i++)
        if (concerns(&judgement->verdicts[i], status))
            write_verdict(page, &judgement->verdicts[i]);
    if (page->lines == 0)
        page_text(page, "", STYLE_MUTED,
                  "There is no verdict on this one: it is in no group, and in no trouble.");
    page_section(page, "Elsewhere in the fleet");
    for (size_t i = 0; i < judgement->verdict_count; i++)
        if (!concerns(&judgement->verdicts[i], status))
            write_verdict(page, &judgement->verdicts[i]);
}

struct view *evidence_view_open(void)
{
    return document_begin(mem_alloc(1, sizeof(struct document)), "Evidence", true, write_evidence);
}
