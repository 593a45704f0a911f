"""A chat server on loopback that answers after a delay, in its own process. It prints its port."""

import asyncio
import re
import sys

from tests.support.mock_openai import says

BODY = says(
    "Answer: A", usage={"prompt_tokens": 40, "completion_tokens": 3, "total_tokens": 43}
).body
HEAD = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(BODY)}\r\n\r\n"


async def serve(delay):
    async def answer(reader, writer):
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                await reader.readexactly(int(re.search(rb"(?i)content-length: *(\d+)", head)[1]))
                await asyncio.sleep(delay)
                writer.write((HEAD + BODY).encode())
        except (asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            writer.close()

    server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)  # It ends when its parent does.


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))
