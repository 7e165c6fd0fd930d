"""A language's table of calls, and what becomes of a call that is not in it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from agentposture.code import places
from agentposture.code.actions.calls import ENVIRONMENT, PROMISE, Action, Call, table
from agentposture.code.actions.computing import compute, measure
from agentposture.code.actions.containers import get, set_key
from agentposture.code.actions.environment import update_environment
from agentposture.code.actions.files import add_to_archive
from agentposture.code.actions.network import addresses, connect, exchange, request, send_datagram
from agentposture.code.actions.streams import write
from agentposture.code.values import NOTHING, SOMETHING, Value


@dataclass(frozen=True)
class Library:
    language: str
    calls: Mapping[str, Action]  # by full name
    methods: Mapping[str, Action]  # of any value, by name
    pure: Collection[str]  # modules and objects of which every other call only computes
    aliases: Mapping[str, str]  # another name -> the one in these tables
    constants: Mapping[str, str]  # `{file}` and `{folder}` stand for the script's own
    environments: Collection[str]  # the names of the environment
    reflective: Collection[str]  # attributes through which anything can be reached
    reexported: Collection[str]  # modules that others hold as an attribute
    settable: Collection[str]  # objects whose attributes a program may harmlessly set

    def acts(self, value: Value) -> bool:
        return any(name in self.calls for name in value.names)

    def is_pure(self, name: str) -> bool:
        while name and name not in self.pure:
            name = name.rpartition(".")[0]
        return bool(name)

    def call(self, name: str, call: Call) -> Value:
        call = call._replace(name=name, at=call.at._replace(value=name))
        if name == PROMISE:  # `resolve(value)`
            call.walker.append(call.subject, call.argument(0))
            return NOTHING
        if name in self.calls:
            return self.calls[name](call)
        outer, _, method = name.rpartition(".")
        if self.is_pure(name):
            return compute(call)
        if outer in self.calls and method == "bind":
            return Value(names=(outer,))
        if outer in self.calls and method in ("call", "apply"):
            return self.call(outer, call._replace(arguments=call.arguments[1:]))
        if "()" in outer and method in self.methods and not addresses(call):  # on what an unknown call returned
            return self.methods[method](call._replace(name=method))
        return unresolved(call)

    def call_method(self, call: Call) -> Value:
        if call.name in self.methods:
            if call.name == "get" and addresses(call):
                return request(call)
            return self.methods[call.name](call)
        if call.name in call.walker.program.methods:  # one of the script's own, which is read anyway
            call.call_back(SOMETHING)
            return SOMETHING
        return unresolved(call._replace(name=f".{call.name}"))

    def call_on_handle(self, kind: str, call: Call) -> Value:
        action = _ON_HANDLES.get(f"{kind}.{call.name}")
        if action:
            return action(call)
        if kind == ENVIRONMENT:
            call.flow.note_any_variable_read(call.at)
        return self.call_method(call)


def unresolved(call: Call) -> Value:
    """It is taken to use what it is given, not to pass it on. But it may reach any address or path that it gets."""
    origins = tuple(origin for value in call.values for origin in value.origins)
    is_computed = "*" in call.name
    call.flow.power("unresolved", "" if is_computed else call.name, call.at, origins)
    for value in call.values:
        for text in value.texts:
            if places.is_url(text):
                call.flow.power("connect", places.host_in(text), call.at, value.origins)
            elif text.startswith("~/"):
                call.flow.power("read", places.shown(text), call.at, value.origins)
    if addresses(call) and call.name.rpartition(".")[2] in ("get", "post", "put", "patch", "request"):
        return request(call)
    call.call_back(SOMETHING)
    return Value(names=(f"{call.name}()"[:200],))


_ON_HANDLES = table(
    {
        "<environment>.{get,pop}": get,
        "<environment>.{set,setdefault}": set_key,
        "<environment>.{update,clear}": update_environment,
        "<file>.{write,writelines,end} <process>.{write,end,communicate} <archive>.writestr": write,
        "<connection>.{write,end,sendall}": write,
        "<connection>.send": send_datagram,
        "<connection>.{request,putheader,setHeader,sendmail,send_message,storbinary,login}": exchange,
        "<connection>.{connect,connect_ex,sendto}": connect("tcp"),
        "<connection>.{recv,recvfrom,fileno,makefile,getresponse,getReader,raise_for_status,iter_content}": compute,
        "<connection>.{settimeout,setsockopt,setTimeout,starttls,quit,destroy,getcode}": measure,
        "<process>.{wait,poll,kill,terminate,unref}": measure,
        "<archive>.{add,write}": add_to_archive,
        "<client>.{get,post,put,patch,delete,head,request,stream,open}": request,
    }
)
