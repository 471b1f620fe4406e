"""Flags that need not be repeated: TOOLTRIAGE_* variables and tooltriage.toml fill Typer's default_map."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from tooltriage.cli.flags import option
from tooltriage.cli.output import plain, stderr
from tooltriage.cli.settings.merging import in_effect
from tooltriage.cli.settings.sources import Catalogue, find_file, from_environment, from_file
from tooltriage.core.plugins import module_folders

ConfigFlag = Annotated[
    str | None, option("Settings", "A settings file, or none. Default: ./tooltriage.toml.", metavar="FILE")
]
_Unset = Annotated[
    list[str] | None, option("Settings", "Ignore a setting, such as policy. Repeat it.", metavar="NAME")
]
_own = typer.Typer(add_completion=False)


@_own.command()
def _own_flags(config: ConfigFlag = None, unset: _Unset = None) -> None:
    """Never run. It declares the flags that each command gains, and that never reach the command."""


def use_settings(app: typer.Typer) -> None:
    """Let settings stand in for the flags of every command so far."""
    for command in app.registered_commands:
        command.cls = _CommandWithSettings
    for group in app.registered_groups:
        if group.typer_instance:
            use_settings(group.typer_instance)


class _CommandWithSettings(TyperCommand):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        for flag in typer.main.get_command(_own).params:
            flag.expose_value = False
            self.params.append(flag)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        typed, _, _ = self.make_parser(ctx).parse_args(args=list(args))
        if not typed.get(getattr(self.get_help_option(ctx), "name", "help")):  # Help survives a bad file.
            ctx.default_map = _defaults(ctx, typed)
        return super().parse_args(ctx, args)


def _defaults(context: Any, typed: dict[str, Any]) -> dict[str, object]:
    catalogue, command = Catalogue(context), "-".join(context.command_path.split()[1:])
    flags, file = catalogue.commands[command], find_file(typed.get("config"))
    module_folders[:] = [str(file.parent.resolve())] if file else []
    given = {key: typed[flag.name] for key, flag in flags.items() if flag.name in typed}
    given["unset"] = catalogue.checked(command, "unset", given.get("unset", []), "--unset")
    chosen = in_effect(command, flags, given, [from_environment(catalogue), from_file(file, catalogue)])
    if used := [setting.key for setting in chosen if setting.source == str(file)]:
        stderr.print(plain(f"Using {file} for {', '.join(used)}.", "dim"), soft_wrap=True)
    return {flags[setting.key].name: setting.value for setting in chosen}
