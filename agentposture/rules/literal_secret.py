from collections.abc import Iterator

from agentposture.core.model import Declaration, Finding, Inventory, Level, Place, Span, Standing, Text
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, digest, grouped
from agentposture.rules.shared.phrases import quoted
from agentposture.rules.shared.walk import files
from agentposture.shell.parse import script_dialect
from agentposture.surfaces import variable_reference
from agentposture.syntax.excerpts import excerpt
from agentposture.text import credentials, declared_secrets

# A key is leaked whether or not an agent loads the file, so outside tests it stays above a note.
_LEVELS: dict[Standing, Level] = {"live": "error", "catalogue": "warning", "template": "warning", "fixture": "note"}


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    return grouped(RULE, _hits(inventory))


def _hits(inventory: Inventory) -> Iterator[RuleHit]:
    scripts = [script for declaration in inventory.declarations for script in declaration.scripts]
    shell_scripts = {script.span.path for script in scripts if script_dialect(script)}
    placed: set[tuple[str, int, str]] = set()
    for declaration in inventory.declarations:  # a disabled server's key is in the history all the same
        for text, secret in declared_secrets.in_declaration(declaration):
            span = _within(text, secret.value)
            placed.update((span.path, line, secret.value) for line in range(span.line, span.end_line + 1))
            yield _hit(secret, span, declaration.standing, _advice(declaration, secret))
    for file, standing in files(inventory):
        for offset, secret in _secrets_in(file.value, is_shell=file.span.path in shell_scripts):
            span = excerpt(file, offset, offset + len(secret.value))
            if (span.path, span.line, secret.value) not in placed:
                yield _hit(secret, span, standing, "remove it")


def _secrets_in(source: str, *, is_shell: bool) -> list[tuple[int, credentials.Secret]]:
    """With their offsets: known formats of token, and in a shell script values such as that of `API_KEY=`."""
    secrets = list(credentials.find_by_shape(source))
    if is_shell:
        shaped = {secret.value for _, secret in secrets}
        named = {secret.value: secret for secret in credentials.find_by_name("", source)}
        for value, secret in named.items():
            if value not in shaped and credentials.looks_real(secret):
                secrets.append((source.find(value), secret))
    return secrets


def _within(text: Text, value: str) -> Span:
    start = text.value.find(value)
    return excerpt(text, start, start + len(value))


def _advice(declaration: Declaration, secret: credentials.Secret) -> str:
    reference = variable_reference(declaration, declared_secrets.variable_name(declaration, secret))
    return f"write `{reference}`" if reference else "take it from the environment"


def _hit(secret: credentials.Secret, span: Span, standing: Standing, advice: str) -> RuleHit:
    holder = f" in {quoted(secret.name)}" if secret.name and secret.kind != "a password" else ""
    # A short digest tells one secret from another, and is too short to confirm a guess.
    place = Place(span, digest(secret.value)[:8], secret.kind + holder)
    message = f"{secret.kind} is written out{holder}; rotate it, and {advice}"
    return RuleHit(secret.value, message, place, standing, _LEVELS[standing])


RULE = Rule(
    id="literal-secret",
    level="error",
    stage="scan",
    title="A credential is written into agent config",
    what=(
        "A value has the format of a known service's tokens, or is a random-looking literal under a name such as "
        "`API_KEY`, in a header, an argument or a URL. References to variables, and placeholders, are not reported. In "
        "an example, or a plugin that nothing enables, it is a warning."
    ),
    why="Everyone who can read the repository or its history has the credential, and so does every agent's model.",
    fix=(
        "Rotate the credential: deleting it does not remove it from the history. Then refer to an environment "
        "variable in the agent's own syntax. `agentposture scan --fix` makes that edit where it is safe."
    ),
    cwe=(798,),
    severity=8.6,
    examples={
        "claude": '"env": {"API_KEY": "${API_KEY}"}',
        "codex": '[mcp_servers.docs]\nenv_vars = ["API_KEY"]  # for a remote server: bearer_token_env_var = "API_KEY"',
        "gemini": '"env": {"API_KEY": "${API_KEY}"}',
        "vscode": '"env": {"API_KEY": "${env:API_KEY}"}',
        "cursor": '"env": {"API_KEY": "${env:API_KEY}"}',
        "opencode": '"environment": {"API_KEY": "{env:API_KEY}"}',
        "continue": "env:\n  API_KEY: ${{ secrets.API_KEY }}",
    },
    check=check,
)
