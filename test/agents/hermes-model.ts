import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { LoopbackModel } from './loopback-model';
import { USAGE } from './mock-model';

interface Request {
  stream?: boolean;
  tools?: unknown[];
  messages: { role: string; content: unknown }[];
}

export const QUESTION = 'Which database should the importer use?';

/** Numbers its replies, and asks a question when told to. A request without tools is for a title or a summary. */
export class HermesModel extends LoopbackModel {
  replies = 0;
  /** The conversation that came with each request. */
  readonly inputs: string[] = [];
  protected readonly server = createServer(async (request, response) => {
    if (request.url !== '/v1/chat/completions') return response.writeHead(404).end();
    const asked = (await json(request)) as Request;
    this.inputs.push(JSON.stringify(asked.messages));
    const message = { role: 'assistant', ...this.answer(asked) };
    const reply = (choice: object) => JSON.stringify({ id: 'c', model: 'm', choices: [choice], usage: USAGE });
    const end = { index: 0, finish_reason: 'tool_calls' in message ? 'tool_calls' : 'stop' };
    response.writeHead(200, { 'content-type': asked.stream ? 'text/event-stream' : 'application/json' });
    response.end(
      asked.stream ? `data: ${reply({ ...end, delta: message })}\n\ndata: [DONE]\n\n` : reply({ ...end, message }),
    );
  });
  private chores = 0;

  private answer({ tools, messages }: Request) {
    if (!tools) return { content: `Orchard work ${++this.chores}` };
    if (messages.at(-1)?.content !== 'Ask me which database')
      return { content: `Noted, reply ${++this.replies}. ${'The crates are stacked. '.repeat(20)}` };
    const call = { name: 'clarify', arguments: JSON.stringify({ question: QUESTION }) };
    return { tool_calls: [{ index: 0, id: 'call1', type: 'function', function: call }] };
  }
}
