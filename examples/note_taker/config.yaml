name: Quill
persona: researcher
memory: http://127.0.0.1:8377
