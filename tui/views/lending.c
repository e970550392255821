/* A shell or an editor on the selected host, for which the dashboard lends out its terminal. */
#include "tui/views/ui_state.h"

enum { STATUS_NOTHING_TO_EDIT = 64, STATUS_NOT_FOUND = 127, STATUS_SSH_FAILED = 255 };

void ui_lend_terminal(struct ui *ui, const struct frame *frame, bool edits)
{
    struct service_id subject = ui_top(ui)->subject;
    const struct service *service = fleet_service(frame->judgement->fleet, subject);
    struct error error;
    names_clear(&ui->lent_command);
    if (edits ? !service : !fleet_host(frame->judgement->fleet, subject.host)) {
        ui_say(ui, TONE_PLAIN, "No service is selected.");
    } else if (!watch_terminal_command(ui->watch, subject, edits, &ui->lent_command, &error)) {
        ui_say(ui, TONE_PLAIN, "%s", error.text);
    } else {
        ui->edited = (struct service_id){subject.host, edits ? subject.service : NO_SERVICE};
        names_take(&ui->lent_command, NULL);
        ui->listener.request(ui->listener.context, DO_SHELL);
    }
}

char **ui_lent_command(const struct ui *ui)
{
    return ui->lent_command.items;
}

void ui_terminal_returned(struct ui *ui, int status)
{
    struct frame frame = {.judgement = watch_judgement(ui->watch)};
    bool edited = ui->edited.service != NO_SERVICE;
    if (status == STATUS_SSH_FAILED)
        ui_say(
            ui, TONE_BAD,
            "ssh failed. What it said is on the terminal behind the dashboard: Ctrl-Z shows that.");
    else if (edited && status == STATUS_NOTHING_TO_EDIT)
        ui_say(ui, TONE_BAD, "No unit file or start script was found for it on the host.");
    else if (edited && status == STATUS_NOT_FOUND)
        ui_say(ui, TONE_BAD, "No editor was found on the host. Set EDITOR to one that it has.");
    else if (edited && status)
        ui_say(ui, TONE_PLAIN, "The editor ended with status %d, so no restart is offered.",
               status);
    else if (edited)
        control_request(&ui->control, &frame, ACTION_RESTART, &(struct targets){&ui->edited, 1},
                        true);
}
