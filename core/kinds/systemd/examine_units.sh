# shellcheck shell=sh disable=SC2154
# doctor's checks of systemd; see host_check.sh.
examine_journal() { # HOW MANY UNITS ARE LISTED
    if has journalctl && [ -d /run/systemd/system ]; then
        if [ "$(briefly journalctl --system -q -n 1 -o export | grep -ac ^__CURSOR=)" != 0 ]; then
            say journal ok readable
        elif is_root; then
            say journal failed "the journal holds nothing" \
                "start systemd-journald, and check that Storage= is not none in journald.conf"
        else
            say journal failed "$login may not read the system journal" \
                "as root there, run \`usermod -aG systemd-journal $login\`; or use --sudo"
        fi
    elif [ "$1" = 0 ]; then
        say journal ok "no systemd here, and no unit is listed"
    else
        say journal failed "a unit is listed, but systemd does not run here" \
            'list the service as a "container" or a "log", or reach its system with "via"'
    fi
}

examine_right_to_restart() {
    if is_root; then
        say restart ok "allowed, as root"
    elif briefly pkcheck -a org.freedesktop.systemd1.manage-units -p $$ >/dev/null; then
        say restart ok "allowed by polkit"
    elif sudo -n -l /bin/sh >/dev/null 2>&1; then
        say restart note "$login may restart system units through sudo" \
            'use --sudo, or "sudo": true in the fleet file'
    else
        say restart note "$login may not restart system units, unless a polkit rule names the unit" \
            "allow org.freedesktop.systemd1.manage-units in a polkit rule; or use --sudo, with \`$login ALL=(root) NOPASSWD: /bin/sh\` in sudoers"
    fi
}

examine_load_state() { # NAME --system|--user FIX
    said=$(briefly systemctl "$2" show -p LoadState -- "$1")
    case $said in
    LoadState=loaded) say service ok "$1" ;;
    LoadState=*) say service failed "the unit $1 is ${said#*=}" \
        "check its name with \`systemctl list-unit-files\`, or let \`coldwatch init HOST\` find it" ;;
    *) say service failed "$1: $said" "$3" ;;
    esac
}

examine_unit() {
    examine_journal $#
    for unit; do examine_load_state "$unit" --system "check that systemd and dbus run there"; done
    examine_right_to_restart
}

examine_user_unit() {
    for unit; do
        examine_load_state "$unit" --user \
            "log in as the unit's owner, and run \`loginctl enable-linger\` for that user"
    done
}
