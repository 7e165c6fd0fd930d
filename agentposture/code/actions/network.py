"""Calls that reach a host."""

from agentposture.code import places
from agentposture.code.actions.calls import CLIENT, CONNECTION, TARGET, Action, Call, handle, target_of
from agentposture.code.actions.files import temporary
from agentposture.code.actions.streams import send, write
from agentposture.code.values import NOTHING, SOMETHING, Value, constant, derived, joined, labels_in, listed


def addresses(call: Call) -> list[Value]:
    candidates = (*call.arguments[:2], call.keywords.get("url", NOTHING))
    return [value for value in candidates if any(map(places.is_url, value.texts))]


def _address(call: Call) -> Value:
    host = call.option("hostname", "host")
    if host.texts:
        return joined((constant("https://"), host))
    if call.option("url").texts:
        return call.option("url")
    urls = addresses(call)
    if urls:
        return urls[0]
    takes_method = call.walker.library.language == "python" and call.name.endswith(("request", "stream"))
    return call.argument(1 if takes_method else 0)


def request(call: Call) -> Value:
    address = _address(call)
    base = target_of(call.subject)
    if base.texts and base is not SOMETHING and not addresses(call):
        address = joined((base, address), "/")
    data = [value for value in call.values if not value.functions]
    sent = labels_in(call.subject, *data)
    answer = Value(labels=call.flow.connect(address, sent, call.at))
    connection = handle(CONNECTION, address.with_labels(()), answer)
    call.call_back(connection)
    return connection


def prepare_request(call: Call) -> Value:
    """It is the address, with all that will be sent."""
    address = call.argument(0, "url")
    return Value(address.texts, labels_in(*call.values), address.origins, fields={})


def retrieve(call: Call) -> Value:
    path = call.argument(1, "filename")
    if not path.texts:
        path = temporary(call)
    call.flow.write(path, Value(labels=request(call).labels), call.at)
    return listed((path, SOMETHING))


def client(call: Call) -> Value:
    session = handle(CLIENT, call.option("base_url", "baseURL", "prefixUrl"))
    return session.with_labels(labels_in(*call.values))


def connect(scheme: str) -> Action:
    """To a host that is named by itself, beside a port."""

    def action(call: Call) -> Value:
        address = joined((constant(f"{scheme}://"), _host(call)))
        answer = Value(labels=call.flow.connect(address, labels_in(*call.values), call.at))
        connection = handle(CONNECTION, address.with_labels(()), answer)
        if CONNECTION in call.subject.names and call.subject.fields is not None:
            call.walker.store(call.subject.fields, TARGET, address)
            call.walker.append(call.subject, answer)
        for function in call.functions_given():  # they use the variable that is about to hold the connection
            call.walker.program.postponed.append((function, Call(call.walker, call.at, "")))
        return connection

    return action


def _host(call: Call) -> Value:
    host = call.option("host", "hostname")
    if call.name == "sendto" and call.arguments:
        host = call.arguments[-1]
    elif not host.texts:
        port_first = call.walker.library.language == "javascript" and len(call.arguments) > 1
        host = call.argument(1 if port_first else 0)
    return host.items[0] if host.items else host  # Python takes `(host, port)`


def resolve_name(call: Call) -> Value:
    answer = Value(labels=call.flow.connect(call.argument(0), (), call.at))
    call.call_back(SOMETHING, answer)
    return answer


def new_socket(call: Call) -> Value:
    return handle(CONNECTION, NOTHING)


def send_datagram(call: Call) -> Value:
    """Node's `socket.send(data, port, host)`, or a send on a connected socket."""
    hosts = [value for value in call.arguments[2:] if "." in value.text]
    if not hosts:
        return write(call)
    call.flow.connect(hosts[0], labels_in(call.argument(0)), call.at)
    return SOMETHING


def exchange(call: Call) -> Value:
    send(call, call.subject, derived(*call.values))
    return call.subject


def redirect(call: Call) -> Value:
    """`dup2`: the programs that it starts next read from this."""
    call.flow.power("unresolved", call.name, call.at)
    call.flow.stdin = labels_in(Value(labels=call.flow.stdin), call.argument(0))
    return NOTHING
