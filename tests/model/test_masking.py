import csv
import io
import json
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from viewer.model.masking import MASK, mask, names

VALUE = "cGxhbnRlZDEyMw"
SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "data": {"dsn": VALUE}}
MANIFEST = yaml.safe_dump(SECRET, sort_keys=False)
APPLIED = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(SECRET)}


def event(body, resource="secrets"):
    return {"kind": "Event", "objectRef": {"resource": resource, "name": "db"}, "requestObject": body}


def in_csv(text):
    file = io.StringIO()
    csv.writer(file).writerow(["2030-01-01", text])
    return file.getvalue()


EVENTS = {
    "body": event(SECRET),
    "string data": event({"stringData": {"dsn": f'a"b}}\\{VALUE}'}}),
    "list": event({"kind": "SecretList", "items": [{"data": {"a": "x"}}, {"data": {"gone": None, "b": VALUE}}]}),
    "merge patch": event({"data": {"dsn": VALUE}}),
    "JSON patch": event([{"op": "add", "path": "/data/dsn", "value": VALUE}]),
    "JSON patch, value first": event([{"value": {"dsn": VALUE}, "path": "/stringData", "op": "add"}]),
    "last applied": event({"metadata": {"annotations": APPLIED}}),
    "manifest in a ConfigMap": event({"data": {"all.yaml": MANIFEST}}, "configmaps"),
    "manifest in a spec": event({"spec": {"manifest": MANIFEST}}, "releases"),
    "environment": event({"env": [{"name": "DB_PASSWORD", "value": VALUE}]}, "pods"),
    "arguments": event({"args": ["--token", VALUE, f"--db-password={VALUE}"]}, "pods"),
    "token review": event({"spec": {"token": VALUE}}, "tokenreviews"),
}
WRAPPINGS = {
    "JSON": json.dumps,
    "pretty": lambda value: json.dumps(value, indent=2),
    "envelope": lambda value: json.dumps({"log": json.dumps(value)}),
    "two envelopes": lambda value: json.dumps({"message": json.dumps({"log": json.dumps(value)})}),
    "unicode escapes": lambda value: json.dumps({"log": json.dumps(value)}).replace('\\\\\\"', "\\u005c\\u0022"),
    "CSV": lambda value: in_csv(json.dumps(value)),
    "cut off": lambda value: json.dumps(value).rpartition(VALUE)[0] + VALUE,
    "stray quote": lambda value: 'cut" ' + json.dumps({"log": json.dumps(value)}),
    "YAML": lambda value: yaml.safe_dump(value, width=1000),
    "Python": repr,
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("name", EVENTS)
def test_a_secret_is_hidden_in_every_wrapping(name, wrapping):
    text = WRAPPINGS[wrapping](EVENTS[name])
    assert VALUE in text
    assert VALUE not in mask(text)


def test_only_the_values_change():
    assert json.loads(mask(json.dumps(event(SECRET)))) == event(SECRET | {"data": {"dsn": MASK}})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Authorization: Bearer abc.def", "Authorization: Bearer <masked>"),
        ('{"Authorization":["Basic dXNlcjpwdw=="]}', '{"Authorization":["Basic <masked>"]}'),
        ("sent bearer a1b2c3d4e5 upstream", "sent bearer <masked> upstream"),
        ("jwt eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJ4In0.c2ln expired", "jwt <masked> expired"),
        ("dial postgres://app:p@ss@db:5432/x failed", "dial postgres://app:<masked>@db:5432/x failed"),
        ("GET https://x.example/a?sig=abc&b=1", "GET https://x.example/a?sig=<masked>&b=1"),
        ('user=a password="two words" db=x', 'user=a password="<masked>" db=x'),
        ("login with password: swordfish", "login with password: <masked>"),
        ("using token: abc123def and more", "using token: <masked> and more"),
        ("{User:a Password:abc}", "{User:a Password:<masked>}"),
        ("users:\n- user:\n    token: abcdef\n", "users:\n- user:\n    token: <masked>\n"),
        ('"msg"="login" "password"="abc"', '"msg"="login" "password"="<masked>"'),
        ("Server=db;Pwd=abc", "Server=db;Pwd=<masked>"),
        ("open app:abc@tcp(db:3306)/x", "open app:<masked>@tcp(db:3306)/x"),
        ("create secret generic s --from-literal=k=abc", "create secret generic s --from-literal=k=<masked>"),
        ('{"auths":{"r":{"auth":"dXNlcjpwdw=="}}}', '{"auths":{"r":{"auth":"<masked>"}}}'),
        ('{"password":["abc"],"tls.key":"abc"}', '{"password":["<masked>"],"tls.key":"<masked>"}'),
        ('{"secret":"9f86d081884c7d65"}', '{"secret":"<masked>"}'),
        ("secret=Zx81kfA93jdQ used", "secret=<masked> used"),
        ('{"name":"STRIPE_KEY","value":"abc"}', '{"name":"STRIPE_KEY","value":"<masked>"}'),
        ('{"value":"abc","name":"DB_PASSWORD"}', '{"value":"<masked>","name":"DB_PASSWORD"}'),
        ("AWS_SECRET_ACCESS_KEY=abc/def", "AWS_SECRET_ACCESS_KEY=<masked>"),
        ("clone with ghp_" + "a" * 36, "clone with <masked>"),
        (
            "-----BEGIN EC PRIVATE KEY-----\nAAAA\nBB+/\n-----END EC PRIVATE KEY----- is not valid",
            "-----BEGIN EC PRIVATE KEY-----\n<masked>\n-----END EC PRIVATE KEY----- is not valid",
        ),
        (
            "&Secret{Data:map[string][]byte{k: [1 2],},Type:Opaque}",
            "&Secret{Data:map[string][]byte{<masked>},Type:Opaque}",
        ),
        ("map[data:map[k:dg==] kind:Secret]", "map[data:map[<masked>] kind:Secret]"),
        ("Secret(data={k=dg==}, type=Opaque)", "Secret(data={<masked>}, type=Opaque)"),
        (
            "kind: Secret\nstringData:\n  conf: |\n    a: b\n\n    c\n  k: v\ntype: Opaque",
            "kind: Secret\nstringData:\n  conf: <masked>\n    <masked>\n\n    <masked>\n  k: <masked>\ntype: Opaque",
        ),
    ],
)
def test_credentials_in_log_text(text, expected):
    assert mask(text) == expected
    assert mask(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        'Secret "db-password" not found',
        "Secret prod/db-password: not found",
        'failed to get token: secrets "api-token" is forbidden',
        "failed to refresh token: Unauthorized",
        "failed to get token: 401 Unauthorized",
        'failed to get token: Post "https://idp.example:443/token": x509: unknown authority',
        "invalid bearer token, authentication failed",
        '{"msg":"no token:","secret":"prod/db","Secret":{"name":"db"},"automountServiceAccountToken":false}',
        'secretName=db-password key="prod/api-token" tokenTTL=5m',
        "PodSpec{AutomountServiceAccountToken:nil,Hostname:,} AutomountServiceAccountToken:(*bool)(nil)",
        "system:serviceaccount:kube-system:token-cleaner",
        "secret=prod/db-2024-credentials credentials=aws-creds-2024 PWD=/workspace tls.key: no such file",
        '{"kind":"Secret","metadata":{"managedFields":[{"fieldsV1":{"f:data":{"f:dsn":{}}}}]}}',
        json.dumps(event({"metadata": {"name": "secret-settings"}, "data": {"size": "3"}}, "configmaps")),
        json.dumps(event([{"op": "add", "path": "/metadata/labels/a", "value": "b"}])),
    ],
)
def test_errors_and_names_stay_readable(text):
    assert mask(text) == text


@given(st.dictionaries(st.from_regex(r"[a-z.]{1,8}", fullmatch=True), st.text(min_size=1), min_size=1))
def test_any_value_is_hidden_and_the_json_stays_valid(data):
    applied = json.dumps({"kind": "Secret", "stringData": data})
    masked = json.loads(mask(json.dumps(event({"data": data, "applied": applied}))))["requestObject"]
    assert masked["data"] == json.loads(masked["applied"])["stringData"] == dict.fromkeys(data, MASK)


KINDS = {
    "URL": [
        "clone https://{}0123456789abcdef@git.example.org/a.git: denied",
        "dial amqp://app:a/{}+b@mq:5672/shop: refused",
        'Get "https://api.example.org/v1?a=b&key={}": EOF',
        "POST https://fn.example.org/run?code={}",
        "POST https://api.telegram.org/bot12:{}/send",
    ],
    "camel case": ['{{"dbPass":"{}"}}', "adminPass={}", '{{"jwtSecret":"{}"}}', "sharedSecret: {}"],
    "header map": [
        "map[Accept:[*/*] X-Api-Key:[{}]]",
        "{{X-Auth-Token=[{}]}}",
        'http.Header{{"X-Vault-Token":[]string{{"{}"}}}}',
        'http.Header{{"Authorization":[]string{{"Basic {}=="}}}}',
        "map[Authorization:[{}abc]]",
        "Cookie: theme=dark; session={}",
    ],
    "SQL": [
        "ALTER ROLE app WITH ENCRYPTED PASSWORD 'it''s {}'",
        "create user 'a'@'%' identified with caching_sha2_password by '{}';",
        "CREATE USER app IDENTIFIED BY {};",
        "CREATE ROLE app PASSWORD $${}$$",
        "SET PASSWORD FOR 'a'@'%' = '{}'",
        "CREATE LOGIN app WITH PASSWORD = N'{}'",
    ],
    "command line": [
        "mysqldump -h db -uroot -p{} shop",
        "mariadb -p'{}' -e 'select 1'",
        '["mysql","-uroot","-p{}"]',
        "curl -sSu admin:{} https://es:9200",
        '["curl", "--user", "admin:{}"]',
        "redis-cli -h cache -a {} ping",
        "docker login -u ci -p {} registry.example.org",
        "keytool -storepass {} -list",
    ],
    "prose": [
        'login with password "{}" refused',
        "the token '{}' has expired",
        "invalid API key `{}`",
        "password is {}",
    ],
    "validation": [
        'Secret "db" is invalid: data[dsn]: Invalid value: "{}": bad',
        'spec.auth.password: Invalid value: "{}": too short',
        'spec.containers[0].env[2].value: Invalid value: "{}": not both',
    ],
    "nested field": [
        '{{"password": {{"value": "{}"}}}}',
        '{{"apiKey":{{"name":"prod","current":"{}"}}}}',
        '{{"credentials":{{"user":"a","pass":"{}"}}}}',
        "spec:\n  adminPassword:\n    value: {}\n  size: 3",
        "Spec:{{Token:{{Value:{}}}}}",
        "map[password:map[value:{}]]",
        "<password>{}</password>",
    ],
}


@pytest.mark.parametrize("form", [form for forms in KINDS.values() for form in forms])
@pytest.mark.parametrize("wrapping", ["plain", "JSON", "envelope", "CSV"])
def test_each_kind_of_credential_is_hidden(form, wrapping):
    text = form.format("Zq7planted9x")
    masked = mask(text if wrapping == "plain" else WRAPPINGS[wrapping]({"error": text}))
    assert "planted" not in masked
    assert mask(masked) == masked
    if wrapping == "JSON":
        assert json.loads(masked) == {"error": mask(text)}


@pytest.mark.parametrize(
    "text",
    [
        "ssh://git@git.example.org/a.git https://registry.example.org:5000/team/app@v1.2.3",
        "docker://kiln:1.2@sha256:" + "ab12" * 16 + " oci://kiln-operator-2024@sha256:" + "ab12" * 16,
        "https://[::1]:6443/apis/a/v1/users/ana@example.org?labelSelector=key%3Dvalue&resourceVersion=12345678",
        'token "default-token-x7k2p" is not mounted; unexpected token "}"; invalid token "EOF"',
        'password authentication failed for user "app"',
        'spec.passwordSecretRef.name: Invalid value: "Db_1": not a name',
        'spec.replicas: Invalid value: "-1": must be positive',
        '{"password":{"secretKeyRef":{"name":"db","key":"admin"}},"token":{"name":"db","key":"t"}}',
        '{"serviceAccountToken":{"expirationSeconds":3607,"path":"token"},"secret":{"secretName":"db"}}',
        "mysql -h db -P 3306 -p shop; mkdir -p /data; kubectl patch -p {} --user system:admin",
        "Reconciling MySQL shop/mysql-primary-0 pod mysql-proxy",
        "reconcileID=0b6f6c1e-52a4-4c0e-9d55-7f3a1c2d4e01 commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b passed",
        '    "kind": "StatefulSets",',
        "    phase: Released",
        '{"tlsSecret":"shop-tls2","imagePullSecret":"registry1","testsPassed":"12"} bypass=true',
    ],
)
def test_names_hashes_and_ids_stay_readable(text):
    assert mask(text) == text


@pytest.mark.parametrize("line", ['        "dsn": "cGxhbnRlZDEy",', "  dsn: cGxhbnRlZDEyMw=="])
def test_a_line_of_a_secret_that_was_cut_off_is_hidden(line):
    assert "cGxh" not in mask(line)


@pytest.mark.parametrize("escape", ["\x1b", "^[", ""], ids=ascii)
@pytest.mark.parametrize("form", ["~[36mpassword~[0m={} ~[36muser~[0m=ana", 'token: ~[1;32m"{}"~[0m next'])
@pytest.mark.parametrize("wrapping", ["JSON", "envelope"])
def test_a_colour_code_between_a_name_and_its_value_hides_no_credential(escape, form, wrapping):
    text = form.replace("~", escape)
    assert "planted" not in mask(WRAPPINGS[wrapping]({"error": text.format("Zq7planted9x")}))
    assert mask(text.format("Zq7planted9x")).endswith(text.partition("{}")[2][-4:])


def test_the_quick_search_of_ascii_finds_every_name():
    words = sorted(set(re.findall("[a-z]+", names._ANY_NAME.pattern)) | {"password", "passwd", "env["})
    for gap in ("", "-", "_", " ", "."):
        for first in words:
            text = " ".join(f'"{first}{gap}{cased}"' for word in words for cased in (word, word.title()))
            assert names._starts_of_names(text) == names._starts_of_names(f"{text} é")
