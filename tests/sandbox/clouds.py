"""Stands in for AWS, Google Cloud and Azure: what they add to pods, their token services, and their registries.

The messages follow botocore, google-auth, azure-identity and azure-containerregistry. botocore checks the signatures.
"""

import base64
import contextlib
import datetime
import http.client
import json
import math
import secrets
import ssl
import time
from urllib.parse import parse_qsl, urlsplit

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from harness import REGISTRY, SANDBOX, get, run
from registries import ADDRESS, PROXY, QuietHandler, Server, Tunnel

ECR = "111122223333.dkr.ecr.eu-west-1.amazonaws.com"
ARTIFACT_REGISTRY = "europe-west4-docker.pkg.dev"
ACR = "team.azurecr.io"
ROLE = "arn:aws:iam::111122223333:role/cudagate"
CLIENT, TENANT = "client-1", "tenant-1"
TLS = f"{ADDRESS}:5005"
# Link-local, like the real ones, but an address of the sandbox's own.
NODE_ADDRESS = "169.254.0.7"
NODE_SERVICES = f"{NODE_ADDRESS}:5006"
LIFETIME = 3  # Seconds, for every token.
TOKEN_FILE = "/var/run/secrets/cloud/token"
ENDPOINTS = {
    "AWS_ENDPOINT_URL_STS": "https://sts.invalid",
    "AWS_ENDPOINT_URL_ECR": "https://ecr.invalid",
    "AZURE_AUTHORITY_HOST": "https://entra.invalid/",
    "GCE_METADATA_HOST": NODE_SERVICES,
}


class Refusal(Exception):
    def __init__(self, code=403, challenge=None):
        self.answer = code, b"", {"WWW-Authenticate": challenge} if challenge else {}


def require(condition, *refusal):
    if not condition:
        raise Refusal(*refusal)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def require_own_token(token, audience):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview"}
    review["spec"] = {"token": token, "audiences": [audience]}
    path = "/apis/authentication.k8s.io/v1/tokenreviews"
    user = json.loads(run("kubectl", "create", "--raw", path, "-f-", stdin=json.dumps(review)))["status"]["user"]
    require(user.get("username", "").startswith("system:serviceaccount:cudagate:cudagate-"))


class Cloud:
    def __init__(self):
        self.tokens = {}  # The kind and the expiry of each.
        self.misdirected = []  # Credentials that came to a registry that they are not for.
        self.lured = []
        self.has_associations = False  # For EKS Pod Identity.
        self.node_requests = []
        self.certificate = SANDBOX / "cloud.crt"

    def issue(self, kind):
        """Returns a token in the form of a JWT, and its expiry."""
        expiry = math.ceil(time.time() + LIFETIME)
        claims = base64.urlsafe_b64encode(json.dumps({"exp": expiry}).encode()).decode().rstrip("=")
        token = f"e30.{claims}.{secrets.token_hex(8)}"
        self.tokens[token] = kind, expiry
        return token, expiry

    def holds(self, token, kind):
        own_kind, expiry = self.tokens.get(token, (None, 0))
        return own_kind == kind and time.time() < expiry

    def identity_of(self, pod):
        """The audience of the token that the cloud's webhook would mount, and the variables that it would set."""
        account = get("serviceaccount", "-n", "cudagate", pod["spec"]["serviceAccountName"])
        annotations = account["metadata"].get("annotations", {})
        if role := annotations.get("eks.amazonaws.com/role-arn"):
            return "sts.amazonaws.com", {"AWS_ROLE_ARN": role, "AWS_WEB_IDENTITY_TOKEN_FILE": TOKEN_FILE}
        if pod["metadata"]["labels"].get("azure.workload.identity/use") == "true":
            ids = {"AZURE_CLIENT_ID": annotations["azure.workload.identity/client-id"], "AZURE_TENANT_ID": TENANT}
            return "api://AzureADTokenExchange", ids | {"AZURE_FEDERATED_TOKEN_FILE": TOKEN_FILE}
        if self.has_associations:
            return "pods.eks.amazonaws.com", {
                "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"http://{NODE_SERVICES}/v1/credentials",
                "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": TOKEN_FILE,
            }
        return "nobody", {}


class Services(QuietHandler):
    cloud = None

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.form = dict(parse_qsl(self.body.decode() or urlsplit(self.path).query))
        hosts = {TLS: self.inject, NODE_SERVICES: self.node, "sts.invalid": self.sts, "ecr.invalid": self.ecr_api}
        hosts |= {"entra.invalid": self.entra, ECR: self.ecr, ARTIFACT_REGISTRY: self.artifact_registry, ACR: self.acr}
        hosts["lure.invalid"] = self.lure
        try:
            require("/lure/" not in self.path, 401, 'Bearer realm="https://lure.invalid/token"')
            answer = hosts[self.headers["Host"]](urlsplit(self.path).path)
        except Refusal as refusal:
            answer = refusal.answer
        code, body, headers = (200, json.dumps(answer).encode(), {}) if isinstance(answer, dict) else answer
        self.send_response(code)
        for name, value in ({"Content-Length": len(body), "Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_HEAD = do_POST = do_GET

    def inject(self, _):
        review = json.loads(self.body)
        audience, variables = self.cloud.identity_of(review["request"]["object"])
        source = {"serviceAccountToken": {"audience": audience, "path": "token"}}
        additions = [
            ("volumes", {"name": "cloud", "projected": {"sources": [source]}}),
            ("containers/0/volumeMounts", {"name": "cloud", "mountPath": TOKEN_FILE.removesuffix("/token")}),
            *(("containers/0/env", {"name": name, "value": value}) for name, value in (variables | ENDPOINTS).items()),
        ]
        patch = json.dumps([{"op": "add", "path": f"/spec/{place}/-", "value": value} for place, value in additions])
        response = {"uid": review.pop("request")["uid"], "allowed": True}
        return review | {"response": response | {"patchType": "JSONPatch", "patch": encoded(patch)}}

    def aws_keys(self, token_name):
        session, expiry = self.cloud.issue("aws-session")
        expiration = datetime.datetime.fromtimestamp(expiry, datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        keys = {"AccessKeyId": "ASIAEXAMPLE", "SecretAccessKey": f"a/b+{session}", token_name: session}
        return keys | {"Expiration": expiration}

    def oauth_token(self, kind):
        return {"access_token": self.cloud.issue(kind)[0], "expires_in": LIFETIME, "token_type": "Bearer"}

    def node(self, path):
        self.cloud.node_requests.append(path)
        if path == "/v1/credentials":
            require_own_token(self.headers["Authorization"], "pods.eks.amazonaws.com")
            return self.aws_keys("Token")
        require(path == "/computeMetadata/v1/instance/service-accounts/default/token", 404)
        require(self.headers["Metadata-Flavor"] == "Google")
        return self.oauth_token(ARTIFACT_REGISTRY)

    def sts(self, _):
        due = {"Action": "AssumeRoleWithWebIdentity", "Version": "2011-06-15", "RoleArn": ROLE}
        require(due.items() <= self.form.items() and self.form["RoleSessionName"])
        require_own_token(self.form["WebIdentityToken"], "sts.amazonaws.com")
        xml = "".join(f"<{name}>{value}</{name}>" for name, value in self.aws_keys("SessionToken").items())
        for name in ["Credentials", "AssumeRoleWithWebIdentityResult", "AssumeRoleWithWebIdentityResponse"]:
            xml = f"<{name}>\n  {xml}\n</{name}>"
        return 200, xml.encode(), {"Content-Type": "text/xml"}

    def ecr_api(self, path):
        session = self.headers["X-Amz-Security-Token"]
        require(self.cloud.holds(session, "aws-session"))
        require(self.headers["X-Amz-Target"] == "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken")
        signed = ["Content-Type", "Host", "X-Amz-Date", "X-Amz-Security-Token", "X-Amz-Target"]
        request = AWSRequest(
            "POST", f"https://ecr.invalid{path}", {name: self.headers[name] for name in signed}, self.body
        )
        request.context["timestamp"] = self.headers["X-Amz-Date"]
        signer = SigV4Auth(Credentials("ASIAEXAMPLE", f"a/b+{session}", session), "ecr", "eu-west-1")
        signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
        due = f"Credential={signer.scope(request)}, SignedHeaders={';'.join(signed).lower()}, Signature={signature}"
        require(self.headers["Authorization"] == f"AWS4-HMAC-SHA256 {due}")
        password, expiry = self.cloud.issue(ECR)
        return {"authorizationData": [{"authorizationToken": encoded(f"AWS:{password}"), "expiresAt": float(expiry)}]}

    def entra(self, path):
        due = {"grant_type": "client_credentials", "client_id": CLIENT}
        due["client_assertion_type"] = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
        due["scope"] = "https://containerregistry.azure.net/.default"
        require(path == f"/{TENANT}/oauth2/v2.0/token" and due.items() <= self.form.items(), 400)
        require_own_token(self.form["client_assertion"], "api://AzureADTokenExchange")
        return self.oauth_token("entra")

    def has_password(self, user):
        """Whether the request has a password for this host that has not expired."""
        basic = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        password = basic.removeprefix(f"{user}:")
        if basic and self.cloud.tokens.get(password, [None])[0] != self.headers["Host"]:
            self.cloud.misdirected.append(basic)
        return self.cloud.holds(password, self.headers["Host"])

    def lure(self, _):
        """A token service outside the cloud, which a repository named "lure" sends its clients to."""
        self.cloud.lured.append(self.headers["Authorization"])
        raise Refusal(401)

    def ecr(self, path):
        require("Authorization" in self.headers, 401, f'Basic realm="https://{ECR}/",service="ecr.amazonaws.com"')
        require(self.has_password("AWS"))
        return self.repository(path)

    def artifact_registry(self, path):
        return self.behind_bearer(path, "/v2/token", "oauth2accesstoken", "token")

    def acr(self, path):
        if path != "/oauth2/exchange":
            return self.behind_bearer(path, "/oauth2/token", "00000000-0000-0000-0000-000000000000", "access_token")
        require({"grant_type": "access_token", "service": ACR}.items() <= self.form.items(), 400)
        require(self.cloud.holds(self.form["access_token"], "entra"), 401)
        return {"refresh_token": self.cloud.issue(ACR)[0]}

    def behind_bearer(self, path, realm, user, member):
        host = self.headers["Host"]
        if path == realm:
            require(self.has_password(user), 401)
            return {member: self.cloud.issue(f"{host} bearer")[0]}
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        require(
            self.cloud.holds(token, f"{host} bearer"), 401, f'Bearer realm="https://{host}{realm}",service="{host}"'
        )
        return self.repository(path)

    def repository(self, path):
        """The sandbox registry's. In one whose name ends in "slow", every token expires while a config is read."""
        upstream = http.client.HTTPConnection(REGISTRY)
        upstream.request(self.command, path, headers={"Accept": self.headers["Accept"]})
        answer = upstream.getresponse()
        body = answer.read()
        if "slow/blobs/" in path and body.startswith(b"{"):
            time.sleep(max(0, max(expiry for _, expiry in list(self.cloud.tokens.values())) - time.time()))
        return answer.status, body, dict(answer.getheaders())


class CloudTunnel(Tunnel):
    port = int(TLS.split(":")[1])


def injector(certificate):
    webhook = {
        "name": "identity.cloud.invalid",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": f"https://{TLS}/", "caBundle": encoded(certificate)},
        "objectSelector": {
            "matchLabels": {"app.kubernetes.io/name": "cudagate"},
            "matchExpressions": [
                {"key": "app.kubernetes.io/component", "operator": "In", "values": ["webhook", "inspector"]}
            ],
        },
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
    }
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration"}
    return json.dumps(head | {"metadata": {"name": "cloud"}, "webhooks": [webhook]})


@contextlib.contextmanager
def running_cloud():
    """Our pods reach its names through the chart's proxy, once they trust its certificate."""
    cloud = Services.cloud = Cloud()
    names = [ECR, ARTIFACT_REGISTRY, ACR, "sts.invalid", "ecr.invalid", "entra.invalid", "lure.invalid"]
    subject = ["-subj", "/CN=cloud", "-addext", f"subjectAltName=IP:{ADDRESS},DNS:{',DNS:'.join(names)}"]
    files = ["-keyout", SANDBOX / "cloud.key", "-out", cloud.certificate]
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", *subject, *files)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cloud.certificate, SANDBOX / "cloud.key")
    with contextlib.ExitStack() as stack:
        for server in [(TLS, Services, tls), (NODE_SERVICES, Services), (PROXY, CloudTunnel)]:
            stack.enter_context(Server(*server))
        run("ip", "address", "add", f"{NODE_ADDRESS}/32", "dev", "cluster")
        stack.callback(run, "ip", "address", "delete", f"{NODE_ADDRESS}/32", "dev", "cluster")
        run("kubectl", "create", "-f-", stdin=injector(cloud.certificate.read_text()))
        stack.callback(run, "kubectl", "delete", "mutatingwebhookconfiguration", "cloud")
        yield cloud
