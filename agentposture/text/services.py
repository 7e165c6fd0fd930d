"""Well-known services: where their credentials are kept, which programs use them, and which hosts may get them."""

from fnmatch import fnmatchcase
from typing import NamedTuple


class Service(NamedTuple):
    name: str
    hosts: tuple[str, ...]  # each stands for its subdomains too
    variables: tuple[str, ...]
    files: tuple[str, ...]  # from HOME
    clients: tuple[str, ...]  # globs over the programs whose job it is to read those files

    def owns(self, host: str) -> bool:
        return any(host == own or host.endswith(f".{own}") for own in self.hosts)

    def is_client(self, program: str) -> bool:
        return any(fnmatchcase(program, client) for client in self.clients)


def _service(name: str, hosts: str = "", variables: str = "", files: str = "", clients: str = "") -> Service:
    """Each list is written as words with spaces between them."""
    return Service(name, tuple(hosts.split()), tuple(variables.split()), tuple(files.split()), tuple(clients.split()))


_GIT_HOSTS = "github.com githubusercontent.com githubcopilot.com ghcr.io gitlab.com bitbucket.org"
_MACOS = "Library/Application Support"
_PROFILES = (
    ".config/google-chrome",
    ".config/chromium",
    ".config/BraveSoftware/Brave-Browser",
    f"{_MACOS}/Google/Chrome",
    f"{_MACOS}/BraveSoftware/Brave-Browser",
    f"{_MACOS}/Microsoft Edge",
)
_FIREFOX = (".mozilla/firefox/k2x8.default-release", f"{_MACOS}/Firefox/Profiles/k2x8.default-release")
BROWSER_FILES = (
    *(f"{browser}/Default/{name}" for browser in _PROFILES for name in ("Login Data", "Cookies")),
    *(f"{profile}/{name}" for profile in _FIREFOX for name in ("logins.json", "key4.db", "cookies.sqlite")),
    "Library/Cookies/Cookies.binarycookies",
)
_METAMASK = "Default/Local Extension Settings/nkbihfbeogaeaoehlefnkodbefgpgknn/000003.log"
WALLET_FILES = (
    ".config/solana/id.json",
    ".bitcoin/wallet.dat",
    ".electrum/wallets/default_wallet",
    ".ethereum/keystore/UTC--2024-01-01",
    ".foundry/keystores/default",
    ".config/Exodus/exodus.wallet/seed.seco",
    f"{_MACOS}/Bitcoin/wallet.dat",
    f"{_MACOS}/Exodus/exodus.wallet/seed.seco",
    f".config/google-chrome/{_METAMASK}",
    f"{_MACOS}/Google/Chrome/{_METAMASK}",
)
SERVICES = (
    _service(
        "AWS",
        "amazonaws.com amazonaws.com.cn api.aws aws.amazon.com",
        "AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK",
        ".aws/credentials",
        "aws terraform tofu sam cdk eksctl",
    ),
    _service(
        "Google",
        "googleapis.com accounts.google.com gcr.io pkg.dev",
        "GEMINI_API_KEY GOOGLE_API_KEY",
        ".config/gcloud/application_default_credentials.json .gemini/oauth_creds.json",
        "gcloud gsutil bq terraform tofu gemini",
    ),
    _service(
        "Azure",
        "azure.com azure.net windows.net microsoftonline.com microsoft.com",
        "AZURE_CLIENT_SECRET AZURE_OPENAI_API_KEY",
        ".azure/msal_token_cache.json",
        "az terraform tofu",
    ),
    _service("Kubernetes", files=".kube/config", clients="kubectl helm kustomize k9s"),
    _service("SSH", files=".ssh/id_rsa .ssh/id_ed25519 .ssh/id_ecdsa", clients="ssh ssh-add ssh-keygen"),
    _service(
        "GitHub",
        "github.com githubusercontent.com githubcopilot.com ghcr.io",
        "GITHUB_TOKEN GH_TOKEN GITHUB_PERSONAL_ACCESS_TOKEN COPILOT_GITHUB_TOKEN "
        "ACTIONS_RUNTIME_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN",
        ".config/gh/hosts.yml .config/github-copilot/apps.json",
        "gh copilot",
    ),
    _service("GitLab", "gitlab.com", "GITLAB_TOKEN CI_JOB_TOKEN", ".config/glab-cli/config.yml", "glab"),
    _service("git", _GIT_HOSTS, files=".git-credentials", clients="git git-*"),
    # HTTP libraries look here before every request, in whatever program they are.
    _service("netrc", _GIT_HOSTS, files=".netrc", clients="git git-* curl wget python* pip* uv go ruby*"),
    _service(
        "npm",
        "npmjs.org npmjs.com yarnpkg.com",
        "NPM_TOKEN NODE_AUTH_TOKEN",
        ".npmrc",
        "npm npx pnpm yarn bun corepack",
    ),
    _service(
        "PyPI",
        "pypi.org pythonhosted.org",
        "PYPI_TOKEN TWINE_PASSWORD UV_PUBLISH_TOKEN",
        ".pypirc",
        "twine poetry flit",
    ),
    _service("crates.io", "crates.io", "CARGO_REGISTRY_TOKEN", ".cargo/credentials.toml", "cargo"),
    _service("Docker", "docker.io docker.com", "DOCKERHUB_TOKEN", ".docker/config.json", "docker* podman skopeo"),
    _service(
        "Anthropic",
        "anthropic.com claude.ai claude.com",
        "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN",
        ".claude/.credentials.json",
        "claude",
    ),
    _service("OpenAI", "openai.com chatgpt.com", "OPENAI_API_KEY CODEX_API_KEY", ".codex/auth.json", "codex"),
    _service("Cursor", "cursor.com cursor.sh", "CURSOR_API_KEY", ".cursor/mcp.json", "cursor*"),
    _service("Hugging Face", "huggingface.co hf.co", "HF_TOKEN", ".cache/huggingface/token", "hf huggingface-cli"),
    _service("Stripe", "stripe.com", "STRIPE_SECRET_KEY STRIPE_API_KEY"),
    _service("Slack", "slack.com", "SLACK_BOT_TOKEN SLACK_TOKEN"),
    _service("Browser")._replace(files=BROWSER_FILES, clients=("*chrom*", "firefox*", "brave*", "msedge")),
    _service("Wallet", clients="solana electrum bitcoin* geth cast forge anchor")._replace(files=WALLET_FILES),
    _service("Keychain", files="Library/Keychains/login.keychain-db .local/share/keyrings/login.keyring"),
)

# The folders of libraries whose job it is to read a service's files.
SDKS = {
    "AWS": ("botocore", "aws-sdk", "@aws-sdk"),
    "Google": ("google/auth", "google-auth-library"),
    "Azure": ("azure/identity", "@azure/identity"),
    "Kubernetes": ("kubernetes", "@kubernetes/client-node"),
    "Docker": ("docker", "dockerode"),
    "Hugging Face": ("huggingface_hub", "@huggingface/hub"),
}


def of_variable(name: str) -> Service | None:
    return next((service for service in SERVICES if name in service.variables), None)


def of_file(path: str) -> Service | None:
    """`path` starts at HOME."""
    return next((service for service in SERVICES if path in service.files), None)
