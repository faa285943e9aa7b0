// An HL7 v2 receiver. It writes down each message, as it came and as it was understood, and then acknowledges it.
import { appendFileSync } from "node:fs";
import { HL7Server } from "hl7v2-net";

const [port, record] = process.argv.slice(2);
const server = HL7Server.createServer({}, { maxBufferPerSocket: 1 << 26 });
const wire = new WeakMap();

server.on("data", (bytes, socket) => wire.set(socket, bytes.toString("utf8")));
server.on("error", (error) => console.error(error));
server.use(({ message, socket }) => {
  const value = (segment, field, component = 1) => message.getSegment(segment).field(field).getValue(component);
  const observations = message.segments.filter((segment) => segment.segmentType === "OBX");
  const text = observations.find((segment) => segment.field(2).getValue() === "TX").field(5);
  const understood = {
    wire: wire.get(socket),
    control_id: value("MSH", 10),
    patient_id: value("PID", 3),
    given_name: value("PID", 5, 2),
    accession: value("OBR", 18),
    status: value("OBR", 25),
    lines: text.repetitions.map((line) => line.getValue() ?? ""),
  };
  appendFileSync(record, `${JSON.stringify(understood)}\n`);
  socket.sendMessage(message.createAck("AA"));
});
await server.listen(Number(port), "127.0.0.1");
