"""Real brokers on loopback, from .deps/."""

import getpass
import socket
import subprocess
import uuid
from contextlib import ExitStack
from pathlib import Path

import kafka

from live import until
from program import HANG_SECONDS

DEPS = Path(__file__).resolve().parents[2] / ".deps"
HOST = "127.0.0.1"
PASSWORD = "open/sesame@1"


def run(*command, **options):
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=HANG_SECONDS, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def make_certificate(folder, name):
    """The paths of a certificate for HOST that signs itself, and of its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
    files = ("-addext", f"subjectAltName=IP:{HOST}", "-out", certificate, "-keyout", key)
    run(DEPS / "libs/bin/openssl", *request.split(), *files)
    return certificate, key


class Server(ExitStack):
    """A process that can be stopped and started again on the same ports."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.log = folder / "server.log"
        self.process = None
        self.callback(self.kill)

    def reserve_port(self):
        """Bound but not listening: a server can take it, and the system gives it to no other."""
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        return holder.getsockname()[1]

    def launch(self, command, ready):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder)
        until(lambda: ready in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()

    def stop(self):
        self.process.terminate()
        self.process.wait(HANG_SECONDS)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class Mosquitto(Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.port = self.reserve_port()
        self.address = f"{HOST}:{self.port}"
        self.client_options = ["-h", HOST, "-p", self.port, "-q", 1]

    def start(self, *settings):
        lines = [
            f"user {getpass.getuser()}",
            "persistence true",
            "max_queued_messages 0",
            "set_tcp_nodelay true",
            f"listener {self.port} {HOST}",
            "allow_anonymous true",
            *settings,
        ]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self.launch([DEPS / "libs/sbin/mosquitto", "-c", "mosquitto.conf"], " running")

    def write_passwords(self, user):
        """The setting that lets in `user` with PASSWORD."""
        run(DEPS / "libs/bin/mosquitto_passwd", "-c", "-b", self.folder / "users", user, PASSWORD)
        return f"password_file {self.folder / 'users'}"

    def publish(self, topic, message, *options):
        command = [DEPS / "libs/bin/mosquitto_pub", *self.client_options, "-t", topic]
        run(*command, "-m", message, *options)

    def publish_each(self, topic, messages):
        command = [DEPS / "libs/bin/mosquitto_pub", *self.client_options, "-t", topic]
        run(*command, "-l", input="".join(f"{message}\n" for message in messages))

    def subscribe(self, topic, *options):
        command = [DEPS / "libs/bin/mosquitto_sub", *self.client_options, "-t", topic]
        return run(*command, "-c", "-i", "checker", *options).splitlines()

    def begin_keeping(self, topic):
        """Has the broker keep the topic's messages for `receive`."""
        self.subscribe(topic, "-E")

    def receive(self, topic, count):
        return self.subscribe(topic, "-C", count)


KAFKA_SETTINGS = """\
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@{host}:{controller}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://{host}:{plain},SASL_SSL://{host}:{secure},CONTROLLER://{host}:{controller}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
inter.broker.listener.name=PLAINTEXT
log.dirs=data
log.cleaner.enable=false
log.index.size.max.bytes=65536
auto.create.topics.enable=false
num.network.threads=1
num.io.threads=2
background.threads=2
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
ssl.keystore.type=PEM
ssl.keystore.location=keystore.pem
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=\
org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_ann="{password}";
"""


class Kafka(Server):
    """One node. Its clients here are kafka-python's, which share no code with librdkafka."""

    def __init__(self, folder):
        super().__init__(folder)
        ports = {name: self.reserve_port() for name in ("plain", "secure", "controller")}
        self.address = f"{HOST}:{ports['plain']}"
        self.secure_address = f"{HOST}:{ports['secure']}"
        self.certificate, key = make_certificate(folder, "kafka")
        (folder / "keystore.pem").write_text(key.read_text() + self.certificate.read_text())
        settings = KAFKA_SETTINGS.format(host=HOST, password=PASSWORD, **ports)
        (folder / "kafka.properties").write_text(settings)
        small = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        self.java = [DEPS / "java/bin/java", *small, "-cp", DEPS / "kafka/*"]
        storage = ["--cluster-id", "SightlineTestClusterAA", "--config", "kafka.properties"]
        bob = ["--add-scram", f"SCRAM-SHA-512=[name=bob,password={PASSWORD}]"]
        run(*self.java, "kafka.tools.StorageTool", "format", *storage, *bob, cwd=folder)

    def start(self):
        self.launch([*self.java, "kafka.Kafka", "kafka.properties"], "Kafka Server started")

    def admin(self):
        return kafka.KafkaAdminClient(bootstrap_servers=self.address)

    def producer(self, **options):
        return kafka.KafkaProducer(bootstrap_servers=self.address, linger_ms=50, **options)

    def new_topic(self, partitions=1, name=None):
        name = name or f"t{uuid.uuid4().hex[:8]}"
        with self.admin() as admin:
            topic = {"num_partitions": partitions, "replication_factor": 1}
            admin.create_topics({name: topic}, wait_for_metadata=True)
        return name

    def produce(self, topic, messages, partition=0, **options):
        with self.producer(**options) as producer:
            sent = [producer.send(topic, text.encode(), partition=partition) for text in messages]
            producer.flush()
            assert all(message.succeeded() for message in sent)

    def consume(self, topic):
        """All that is in the topic now."""
        with kafka.KafkaConsumer(bootstrap_servers=self.address, fetch_max_wait_ms=20) as consumer:
            numbers = consumer.partitions_for_topic(topic)
            partitions = [kafka.TopicPartition(topic, number) for number in numbers]
            consumer.assign(partitions)
            consumer.seek_to_beginning()
            count = sum(consumer.end_offsets(partitions).values())
            return [next(consumer) for _ in range(count)]
