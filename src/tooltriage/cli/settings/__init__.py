"""Flags that need not be repeated: from TOOLTRIAGE_* variables, or from tooltriage.toml."""

import inspect
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from tooltriage.cli.flags import option, with_unused_flags
from tooltriage.cli.output import plain, stderr
from tooltriage.cli.settings.catalogue import Catalogue
from tooltriage.cli.settings.merging import in_effect
from tooltriage.cli.settings.sources import find_file, from_environment, from_file
from tooltriage.core.plugins import module_folders

ConfigFlag = Annotated[
    str | None, option("Settings", "A settings file, or none. Default: ./tooltriage.toml.", metavar="FILE")
]
_Unset = Annotated[
    list[str] | None, option("Settings", "Ignore a setting, such as policy. Repeat it.", metavar="NAME")
]


def use_settings(app: typer.Typer) -> None:
    """Let settings stand in for the flags of every command. One that has --config reads them itself."""
    own = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        for name, flag in (("config", ConfigFlag), ("unset", _Unset))
    ]
    for command in app.registered_commands:
        if command.callback and "config" not in inspect.signature(command.callback).parameters:
            command.cls, command.callback = _CommandWithSettings, with_unused_flags(command.callback, own)
    for group in app.registered_groups:
        if group.typer_instance:
            use_settings(group.typer_instance)


class _CommandWithSettings(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        typed, _, _ = self.make_parser(ctx).parse_args(args=list(args))
        if not typed.get(getattr(self.get_help_option(ctx), "name", "help")):  # Help survives a bad file.
            ctx.default_map = _defaults(ctx, typed)
        return super().parse_args(ctx, args)


def _defaults(context: Any, typed: dict[str, Any]) -> dict[str, object]:
    catalogue = Catalogue(context)
    command = catalogue.running
    flags = catalogue.commands[command]
    file = find_file(typed.get("config"))
    module_folders[:] = [str(file.parent.resolve())] if file else []
    given = {key: typed[flag.parameter.name] for key, flag in flags.items() if flag.parameter.name in typed}
    if "unset" in given:
        given["unset"] = catalogue.checked(command, "unset", given["unset"], "--unset")
    chosen = in_effect(catalogue, command, given, [from_environment(catalogue), from_file(file, catalogue)])
    if used := [setting.key for setting in chosen if setting.source == str(file)]:
        stderr.print(plain(f"Using {file} for {', '.join(used)}.", "dim"), soft_wrap=True)
    return {flags[setting.key].parameter.name: setting.value for setting in chosen}
