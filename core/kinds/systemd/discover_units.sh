# shellcheck shell=sh disable=SC2154
# Prints the units that might be inference servers, for unit_manager.c.

# Unit files are read, not asked for: systemd forgets a unit that is stopped and not enabled.
list_units() { # system|user FOLDER...
    scope=$1
    shift
    for folder; do
        for file in "$folder"/*.service "$folder"/*.service.d/*.conf; do
            [ ! -f "$file" ] || printf '%s\n' "$file"
        done
    done | awk -v scope="$scope" "$unit_files_awk"
    manager "$scope" list-units --all --plain --no-legend '*@*.service' |
        awk -v scope="$scope" '{ print "instance", scope, $1 }'
}

# The beginning of its last run, where an engine speaks of itself, and the end.
unit_log_ends() { # UNIT
    run=$(journal -r -n 10 "UNIT=$1" _PID=1 | awk -v want=ids "$runs_awk" | head -n 1)
    [ -z "$run" ] || journalctl -q --no-pager --all -o cat "_SYSTEMD_INVOCATION_ID=$run" | head -n 200
    journalctl -q --no-pager --all -o cat -n 60 --unit="$1"
}

# A unit that mentions an engine may be a launcher of the user's own, or an exporter: its log tells.
print_unit_logs() { # ENGINES [SECONDS]
    find /etc/systemd/system /run/systemd/transient -maxdepth 1 -type f -name '*.service' \
        ! -name '*@.service' ${2:+-mmin "-$(($2 / 60))"} |
        awk -v engines="$1" '{
            for (line = tolower($0); line !~ engines && (getline line <$0) > 0;)
                line = tolower(line)
            close($0)
        } line ~ engines && ++count <= 40 { sub(/.*\//, ""); print }' |
        while IFS= read -r unit; do
            unit_log_ends "$unit" | unit=$unit awk '{ print "said", ENVIRON["unit"], substr($0, 1, 300) }'
        done
}

discover_unit() { # ENGINES [SECONDS]
    [ -d /run/systemd/system ] || return 0
    packaged=''
    [ -n "$2" ] || packaged='/usr/local/lib/systemd/system /lib/systemd/system'
    # shellcheck disable=SC2086
    list_units system /etc/systemd/system /run/systemd/system /run/systemd/transient $packaged
    print_unit_logs "$1" "$2"
    home=$HOME
    [ "${SUDO_UID:-}" != "$login" ] || home=$(getent passwd "$login" | cut -d: -f6)
    [ ! -d "/run/user/$login/systemd" ] ||
        list_units user "$home/.config/systemd/user" "/run/user/$login/systemd/transient"
}
